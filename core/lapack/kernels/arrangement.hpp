#pragma once

// Kernels that move or measure a matrix. Each has a team for each column, of `to` if there is one.

#include "core/lapack/kernels/kernel.hpp"

namespace updraft::kernels {

/// Copies a matrix with its columns in reverse order, and perhaps its rows too.
struct Reverse : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> from, Matrix<T> to, bool rows_too) {
    const Index j = team.index();
    team.for_each(0, to.rows, [&](Index i) {
      to(i, j) = from(rows_too ? to.rows - 1 - i : i, to.columns - 1 - j);
    });
  }
};

/// Column j of the copy is column `origins(j)`, counted from 1. With `back`, it undoes that.
struct PickColumns : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> from, Integers origins,
                                    Matrix<T> to, bool back) {
    const Index j = team.index();
    const Index origin = origins(j) - 1;
    team.for_each(0, to.rows,
                  [&](Index i) { to(i, back ? origin : j) = from(i, back ? j : origin); });
  }
};

/// The same for rows.
struct PickRows : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> from, Integers origins,
                                    Matrix<T> to, bool back) {
    const Index j = team.index();
    team.for_each(0, to.rows, [&](Index i) {
      const Index origin = origins(i) - 1;
      to(back ? origin : i, j) = from(back ? i : origin, j);
    });
  }
};

struct MakeComplex : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> from, Complexes<T> to) {
    const Index j = team.index();
    team.for_each(0, to.rows, [&](Index i) { to.set(i, j, as_complex(from(i, j))); });
  }
};

/// Lists the squared length of each column.
struct MeasureColumns : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<double> squares) {
    const double square = squared_length(team, a, team.index());
    team.once([&] { squares(team.index()) = square; });
  }
};

/// From what `MeasureColumns` found.
template <class Team>
UPDRAFT_IN_KERNEL double frobenius_norm(const Team& team, Matrix<double> squares) {
  return std::sqrt(team.sum(0, squares.rows, [&](Index j) { return squares(j); }));
}

}  // namespace updraft::kernels
