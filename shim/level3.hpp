#pragma once

#include "cpu_fallback/blas_search.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/blas_signature.hpp"

namespace updraft {

/// A level-3 name as one caller sees it.
class Level3 {
 public:
  Level3(const Level3Name& name, const Level3Provider& cpu)
      : signature_(name.routine, name.spelling.is_cblas()), cpu_(cpu) {}

  /// Whether the call can go straight to the CPU. It uses integers only.
  bool is_small(const Frame& frame) const {
    if (signature_.is_batch()) return is_small_batch(frame);
    const auto [m, n, k] = signature_.sizes(frame);
    return passes_unexamined(m, n, k);
  }

  /// Counts the call, and runs it wherever is best. False if it is left for the CPU library, which
  /// is how invalid calls go: the program's xerbla may throw or jump, so no frame of ours may
  /// remain.
  bool serve(const Frame& frame) const;

 private:
  enum class Verdict : std::uint8_t { done, declined, unread };

  bool is_small_batch(const Frame& frame) const;
  Verdict offer_call(const Frame& frame) const;
  void emulate(const Frame& frame) const;

  Signature signature_;
  Level3Provider cpu_;
};

}  // namespace updraft
