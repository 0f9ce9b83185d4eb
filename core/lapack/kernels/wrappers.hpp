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

}  // namespace updraft::kernels
