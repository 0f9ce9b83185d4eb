#pragma once

#include <string>

#include "dispatch/report/tally.hpp"
#include "multi_gpu/devices/usage.hpp"

namespace updraft {

struct Report {
  Totals totals;
  Usage usage;
  bool is_dry_run = false;

  std::string table() const;
  std::string json() const;
  /// For the Python package: JSON with the routines, the table, and the cells of the table's lines.
  std::string snapshot(bool counts_cpu_calls) const;
};

}  // namespace updraft
