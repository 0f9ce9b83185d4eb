#pragma once

// Kernels for estimating a condition number.

#include "core/lapack/kernels/kernel.hpp"

namespace updraft::kernels {

/// It has a team for each column.
struct SumMagnitudes : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<double> sums) {
    const Index j = team.index();
    const double sum = team.sum(0, a.rows, [&](Index i) { return magnitude(a(i, j)); });
    team.once([&] { sums(j) = sum; });
  }
};

/// The same for a triangle, with a team for each column or each row.
struct SumMagnitudesOfTriangle : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<double> sums,
                                    bool is_lower, bool is_unit, bool by_rows) {
    const Index j = team.index();
    const bool starts_at_diagonal = is_lower != by_rows;
    const double sum = team.sum(
        starts_at_diagonal ? j : 0, starts_at_diagonal ? a.rows : j + 1,
        [&](Index i) { return is_unit && i == j ? 1 : magnitude(by_rows ? a(j, i) : a(i, j)); });
    team.once([&] { sums(j) = sum; });
  }
};

/// A vector whose magnitudes add up to 1. They are equal, or else grow to twice the first while the
/// signs alternate. It has one team.
struct FillTrialVector : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> x, bool alternates) {
    const auto n = static_cast<double>(x.rows);
    team.for_each(0, x.rows, [&](Index i) {
      const double share = alternates && n > 1 ? (1 + static_cast<double>(i) / (n - 1)) / 1.5 : 1;
      x.set(i, 0, from_real<T>((alternates && i % 2 == 1 ? -share : share) / n));
    });
  }
};

/// Divides each element by its magnitude. It has a team for each column.
struct KeepSigns : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> x) {
    constexpr double least_normal = 0x1p-1022;
    const Index j = team.index();
    team.for_each(0, x.rows, [&](Index i) {
      const double size = magnitude(x(i, j));
      x.set(i, j, size >= least_normal ? (1 / size) * x.at(i, j) : from_real<T>(1));
    });
  }
};

/// Puts a 1 in the place of a column's largest element, and zeros elsewhere. It has a team for each
/// column.
struct MarkPeaks : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> x) {
    const Index j = team.index();
    const Index row = team.peak(0, x.rows, [&](Index i) { return magnitude(x(i, j)); }).index;
    team.for_each(0, x.rows, [&](Index i) { x.set(i, j, from_real<T>(i == row ? 1 : 0)); });
  }
};

template <class Team>
UPDRAFT_IN_KERNEL double largest_of(const Team& team, Matrix<double> sums) {
  return team.peak(0, sums.rows, [&](Index j) { return sums(j); }).size;
}

/// From the column sums of a matrix and of its inverse. It has one team.
struct RequireCondition : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<double> of_matrix,
                                    Matrix<double> of_inverse, double least_rcond) {
    const double norm = largest_of(team, of_matrix);
    if (!(norm * largest_of(team, of_inverse) * least_rcond < 1)) team.conclude(Code::rejected);
  }
};

/// Likewise, as the reciprocal.
struct StoreCondition : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Reals<T> rcond, Matrix<double> of_matrix,
                                    Matrix<double> of_inverse) {
    const double norm = largest_of(team, of_matrix);
    const double reciprocal = 1 / largest_of(team, of_inverse) / norm;
    team.once([&] { rcond.set(0, 0, reciprocal); });
  }
};

}  // namespace updraft::kernels
