#pragma once

// Kernels for the work around a routine. Each has a team for each column, unless it says otherwise.

#include "core/lapack/kernels/kernel.hpp"

namespace updraft::kernels {

struct MakeDouble : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> from, Matrix<Wide<T>> to) {
    const Index j = team.index();
    team.for_each(0, to.rows, [&](Index i) { to(i, j) = from.at(i, j); });
  }
};

struct MakeSingle : Kernel {
  template <class T>
  using Single = std::conditional_t<has_two_parts<T>, Complex<float>, float>;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> from, Matrix<Single<T>> to) {
    const Index j = team.index();
    team.for_each(0, to.rows, [&](Index i) { to.set(i, j, from.at(i, j)); });
  }
};

/// Counts from 1. It has one team.
struct NumberRows : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Integers numbers) {
    team.for_each(0, numbers.rows, [&](Index i) { numbers(i) = i + 1; });
  }
};

/// The diagonal of U, negated where rows were interchanged. It has one team.
struct ListSignedPivots : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> u, Integers pivots,
                                    Matrix<T> list) {
    team.for_each(0, list.rows,
                  [&](Index i) { list(i) = pivots(i) == i + 1 ? u(i, i) : -u(i, i); });
  }
};

struct SumMagnitudes : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<double> sums) {
    const Index j = team.index();
    const double sum = team.sum(0, a.rows, [&](Index i) { return magnitude(a(i, j)); });
    team.once([&] { sums(j) = sum; });
  }
};

/// Divides each element by its magnitude.
struct KeepSigns : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> x) {
    const Index j = team.index();
    team.for_each(0, x.rows, [&](Index i) {
      const double size = magnitude(x(i, j));
      x.set(i, j, size > 0 ? (1 / size) * x.at(i, j) : from_real<T>(1));
    });
  }
};

/// Puts a 1 in the place of a column's largest element, and zeros elsewhere.
struct MarkPeaks : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> x) {
    const Index j = team.index();
    const Index row = team.peak(0, x.rows, [&](Index i) { return magnitude(x(i, j)); }).index;
    team.for_each(0, x.rows, [&](Index i) { x.set(i, j, from_real<T>(i == row ? 1 : 0)); });
  }
};

/// From the column sums of a matrix and of its inverse. It has one team.
struct RequireCondition : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<double> of_matrix,
                                    Matrix<double> of_inverse, double least_rcond) {
    const auto norm = [&](Matrix<double> sums) {
      return team.peak(0, sums.rows, [&](Index j) { return sums(j); }).size;
    };
    const double norm_of_matrix = norm(of_matrix);
    if (!(norm_of_matrix * norm(of_inverse) * least_rcond < 1)) team.conclude(Code::rejected);
  }
};

}  // namespace updraft::kernels
