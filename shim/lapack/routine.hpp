#pragma once

#include "cpu_fallback/blas_search.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/lapack/signature.hpp"

namespace updraft {

/// A LAPACK name as one caller sees it.
class LapackRoutine {
 public:
  LapackRoutine(Routine routine, const LapackProvider& cpu) : signature_(routine), cpu_(cpu) {}

  /// True only if the call can go straight to the CPU library. It uses integers, and calls nothing.
  bool passes_at_a_glance(Frame frame) const {
    const auto [m, n, k] = signature_.sizes(frame);
    return passes_unexamined(signature_.routine(), m, n, k);
  }

  /// Counts the call, and runs it wherever is best. False if it is left for the CPU library, which
  /// is how workspace queries and invalid calls go.
  bool serve(const Frame& frame) const;

 private:
  /// Nothing for a call that is left for the CPU library.
  std::optional<CallRecord> offer_call(const Frame& frame) const;
  bool has_workspace(const Frame& frame, const LapackArguments& arguments,
                     const WorkspaceLengths& given) const;
  /// Has the CPU library put the lengths that it likes best at the start of each workspace.
  void query_workspace(const Frame& frame) const;
  void report_success(const Frame& frame, const Lapack& call) const;

  LapackSignature signature_;
  LapackProvider cpu_;
};

}  // namespace updraft
