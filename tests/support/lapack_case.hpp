#pragma once

#include <functional>

#include "tests/support/lapack_family.hpp"

namespace updraft::test {

/// A seeded call to LAPACK on a well-conditioned matrix, with any job, triangle and padding.
class LapackCase {
 public:
  /// Overrides some of the jobs and counts that were drawn.
  using Choose = std::function<void(LapackArguments&)>;

  /// A routine that takes only square matrices ignores `m`, and one that forms Q may exchange the
  /// two.
  LapackCase(Random& random, Routine routine, Index m, Index n, const Choose& choose = {});

  Lapack call() const;

  const LapackInput& input() const { return input_; }
  void change_input(const std::function<void(LapackInput&)>& change);
  /// Changes A. For a routine that is given factors, this changes those.
  void change_matrix(const std::function<void(Dense&)>& change);

  /// The largest residual of the equations that define the result, in units of size times epsilon.
  /// It is infinite if anything was written that must not be.
  Residual worst_residual() const;
  double error() const { return worst_residual().size; }
  /// Whether every input is as it was; or, with `and_outputs`, every byte.
  bool is_intact(bool and_outputs) const;

  LapackArguments arguments;

 private:
  static constexpr int slots = 10;

  void allocate();
  void store_input();
  bool wrote_only(const Inspection& inspection) const;

  LapackInput input_;
  std::array<Array, slots> arrays_;
  std::array<Array, slots> before_;
};

}  // namespace updraft::test
