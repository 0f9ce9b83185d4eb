#pragma once

// Reads the call that `updraft explain` is asked about. What makes no sense is a Failure.

#include <string>
#include <vector>

#include "core/op.hpp"

namespace updraft::cli {

struct Question {
  std::string routine;
  std::vector<Index> sizes;
  Index batch = 1;
  int threads = 0;  ///< Zero for the CPU library's default.
  bool measured = false;
};

Routine routine_meant_by(const std::string& typed);
Call call_in(const Question& question, Routine routine);

}  // namespace updraft::cli
