#pragma once

// Inverse iteration with a Hessenberg matrix, for the left eigenvectors that cuSOLVER lacks.

#include "core/lapack/kernels/arrangement.hpp"

namespace updraft::kernels {

/// A = Q H Q^H, stored as by gehrd. There are four rounds for each reflector. `sums` has a column
/// for each band of A's columns, and one for their total.
struct ReduceToHessenberg : Kernel {
  static constexpr Index rounds_a_column = 4;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<T> factors,
                                    Matrix<T> sums) {
    const Index n = a.rows;
    const Index k = team.round() / rounds_a_column;
    const Index phase = team.round() % rounds_a_column;
    const Index bands = sums.columns - 1;
    const Index tiles = (n + threads - 1) / threads;
    const auto v = [&](Index i) { return i == k + 1 ? from_real<T>(1) : a.at(i, k); };
    const auto for_each_row = [&](Index tile, auto work) {
      team.for_each(tile * threads, tile + 1 < tiles ? (tile + 1) * threads : n, work);
    };
    if (phase == 0 && team.index() == 0) make_reflector(team, a, factors, k);
    for (Index task = team.index(); phase == 1 && task < tiles * bands; task += team.count()) {
      for_each_row(task % tiles, [&](Index i) {
        Wide<T> sum{};
        UPDRAFT_UNROLLED
        for (Index j = k + 1 + task / tiles; j < n; j += bands)
          sum = multiply_add(a.at(i, j), v(j), sum);
        sums.set(i, task / tiles, sum);
      });
    }
    for (Index tile = team.index(); phase == 2 && tile < tiles; tile += team.count()) {
      for_each_row(tile, [&](Index i) {
        Wide<T> sum{};
        for (Index band = 0; band < bands; ++band) sum = sum + sums.at(i, band);
        sums.set(i, bands, factors.at(k) * sum);
      });
    }
    for (Index j = k + 1 + team.index(); phase == 3 && j < n; j += team.count()) {
      const auto from_right = [&](Index i) {
        return a.at(i, j) - sums.at(i, bands) * conjugate(v(j));
      };
      const Wide<T> share = conjugate(factors.at(k)) * team.sum(k + 1, n, [&](Index i) {
        return conjugate(v(i)) * from_right(i);
      });
      team.for_each(0, n, [&](Index i) {
        a.set(i, j, i > k ? from_right(i) - share * v(i) : from_right(i));
      });
    }
  }

 private:
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void make_reflector(const Team& team, Matrix<T> a, Matrix<T> factors,
                                               Index k) {
    const Wide<T> top = a.at(k + 1, k);
    const double below = squared_length(team, a, k, k + 2);
    // What is too small to square, or to invert, counts for nothing beside a well-scaled matrix.
    if (below < (sizeof(RealPartOf<T>) == sizeof(float) ? 0x1p-200 : 0x1p-1020))
      return team.once([&] { factors(k) = T{}; });
    const double length = -std::copysign(std::sqrt(square_of(top) + below), as_complex(top).real);
    const Wide<T> scale = reciprocal(top - from_real<T>(length));
    team.for_each(k + 1, a.rows, [&](Index i) {
      a.set(i, k, i == k + 1 ? from_real<T>(length) : scale * a.at(i, k));
    });
    team.once([&] { factors.set(k, 0, (1 / length) * (from_real<T>(length) - top)); });
  }
};

/// Replaces column j of X by a multiple of (M - conj(w_j) I)^-1 times it, for a lower Hessenberg M.
/// Rotations of the columns make M triangular as the substitution goes, so that it needs only two
/// columns of `work` (Henry, 1994). A pivot is at least `noise` times the norm of M. A team for
/// each column.
struct SolveShifted : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> m, Matrix<T> values, Matrix<T> x,
                                    Matrix<T> work, Matrix<double> squares, double noise) {
    const Index n = m.rows;
    const Index j = team.index();
    const double norm = frobenius_norm(team, squares);
    const double unit = norm > 0 ? 1 / norm : 1;
    const auto shifted = [&](Index i, Index k) {
      if (k == n) return Wide<T>{};
      return unit * (i == k ? m.at(i, k) - conjugate(values.at(j)) : m.at(i, k));
    };
    // The column in hand leaves each rotation's cosine behind it.
    const Index current = 2 * j;
    const Index sines = 2 * j + 1;
    team.for_each(0, n, [&](Index i) { work.set(i, current, shifted(i, 0)); });
    for (Index k = 0; k < n; ++k) {
      const Wide<T> beside = shifted(k, k + 1);
      Wide<T> own = work.at(k, current);
      if (magnitude(own) < noise) own = from_real<T>(noise);
      const double inverse = 1 / std::sqrt(square_of(own) + square_of(beside));
      const Wide<T> cosine = inverse * own;
      const Wide<T> sine = inverse * beside;
      Wide<T> solved = inverse * x.at(k, j);
      // Each small pivot of a defective matrix would multiply the size again.
      if (const double size = magnitude(solved); size > 1 / noise) {
        solved = (1 / size) * solved;
        team.for_each(0, n, [&](Index i) { x.set(i, j, (1 / size) * x.at(i, j)); });
      }
      team.for_each(k, n, [&](Index i) {
        const Wide<T> first = work.at(i, current);
        const Wide<T> second = shifted(i, k + 1);
        const Wide<T> of_triangle = conjugate(cosine) * first + conjugate(sine) * second;
        x.set(i, j, i == k ? solved : x.at(i, j) - solved * of_triangle);
        work.set(i, current, i == k ? cosine : cosine * second - sine * first);
        if (i == k) work.set(k, sines, sine);
      });
    }
    team.once([&] {
      Wide<T> carried = conjugate(work.at(n - 1, current)) * x.at(n - 1, j);
      for (Index k = n - 2; k >= 0; --k) {
        const Wide<T> cosine = work.at(k, current);
        const Wide<T> sine = work.at(k, sines);
        x.set(k + 1, j, conjugate(sine) * x.at(k, j) + cosine * carried);
        carried = conjugate(cosine) * x.at(k, j) - sine * carried;
      }
      x.set(0, j, carried);
    });
  }
};

}  // namespace updraft::kernels
