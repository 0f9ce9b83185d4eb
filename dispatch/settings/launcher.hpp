#pragma once

#include <functional>
#include <string>

#include "multi_gpu/devices/rank.hpp"

namespace updraft {

/// Gives the value of an environment variable, or null if it is not set.
using LookUp = std::function<const char*(const char*)>;

/// Empty if it is not set.
inline std::string text_of(const LookUp& look_up, const char* variable) {
  const char* value = look_up(variable);
  return value != nullptr ? value : "";
}

/// What an MPI launcher or Slurm has told the process. Anything else is a rank on its own.
Rank rank_from_launcher(const LookUp& look_up);

}  // namespace updraft
