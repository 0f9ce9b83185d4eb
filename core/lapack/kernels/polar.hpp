#pragma once

// Kernels of the SVD by the polar decomposition. Each has a team for each column.

#include "core/lapack/kernels/arrangement.hpp"

namespace updraft::kernels {

/// Copies A over its Frobenius norm, given what `MeasureColumns` found.
struct DivideByNorm : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<double> squares,
                                    Matrix<T> to) {
    const Index j = team.index();
    const double norm = frobenius_norm(team, squares);
    const double scale = norm > 0 ? 1 / norm : 0;
    team.for_each(0, a.rows, [&](Index i) { to.set(i, j, scale * a.at(i, j)); });
  }
};

/// Negates the columns of Q where the diagonal of R is negative.
struct TakeSignsOfR : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> q, Matrix<T> r) {
    const Index j = team.index();
    if (as_complex(r(j, j)).real < 0)
      team.for_each(0, q.rows, [&](Index i) { q(i, j) = -q(i, j); });
  }
};

/// Reverses ascending eigenvalues, of which any that are negative are so only by rounding.
struct ListSingularValues : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Reals<T> ascending, Reals<T> values) {
    team.for_each(0, values.rows, [&](Index i) {
      const double value = ascending(values.rows - 1 - i);
      values.set(i, 0, value <= 0 ? 0 : value);
    });
  }
};

}  // namespace updraft::kernels
