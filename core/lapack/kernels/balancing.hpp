#pragma once

#include "core/lapack/kernels/kernel.hpp"

namespace updraft::kernels {

/// Balances a general matrix as gebal does (Parlett and Reinsch, 1969, with the Euclidean lengths
/// of James, Langou and Lowery, 2014), and gives ILO and IHI, and the scales as gebal lists them.
/// `rows` gets a column that says where each row came from, counted from 1, and one that is zero
/// for the rows that were isolated. One team.
struct Balance : Judge {
  static constexpr int threads = 1024;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Integers rows, Integers bounds,
                                    Reals<T> scales) {
    team.for_each(0, a.rows, [&](Index i) {
      rows(i, 0) = i + 1;
      scales(i) = 1;
    });
    Range active{0, a.rows};
    isolate(team, a, rows, scales, active, true);
    isolate(team, a, rows, scales, active, false);
    team.once([&] {
      bounds(0) = active.begin + 1;
      bounds(1) = active.begin + active.count;
    });
    for (bool changed = active.count > 1; changed;) {
      changed = false;
      for (Index i = active.begin; i < active.begin + active.count; ++i) {
        const double factor = best_factor(team, a, active, i);
        if (factor == 1) continue;
        // Near the ends of the range gebal stops short, in ways of its own.
        const double scale = factor * scales.at(i);
        const double most = sizeof(RealPartOf<T>) == sizeof(float) ? 0x1p30 : 0x1p200;
        if (scale > most || scale < 1 / most) return team.conclude(Code::rejected);
        team.for_each(0, a.rows, [&](Index j) {
          if (j == i) return scales.set(i, 0, scale);
          a.set(i, j, (1 / factor) * a.at(i, j));
          a.set(j, i, factor * a.at(j, i));
        });
        changed = true;
      }
    }
  }

 private:
  /// Moves to the bottom each row that has only zeros beside its diagonal element, within the
  /// active part; or else each such column to the left.
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void isolate(const Team& team, Matrix<T> a, Integers rows,
                                        Reals<T> scales, Range& active, bool by_rows) {
    const auto links = [&](Index line, Index j) -> Index {
      return line != j && sum_of_parts(by_rows ? a(line, j) : a(j, line)) > 0 ? 1 : 0;
    };
    team.for_each(0, active.count, [&](Index line) {
      Index count = 0;
      UPDRAFT_UNROLLED
      for (Index j = 0; j < active.count; ++j) count += links(line, j);
      rows(line, 1) = count;
    });
    while (active.count > 1) {
      const Index end = active.begin + active.count;
      const Peak free = team.peak(active.begin, end, [&](Index line) {
        return rows(line, 1) > 0 ? 0 : static_cast<double>(by_rows ? line + 1 : end - line);
      });
      if (free.size == 0) return;
      const Index from = free.index;
      const Index to = by_rows ? end - 1 : active.begin;
      team.for_each(0, a.rows, [&](Index i) { exchange(a(i, from), a(i, to)); });
      team.for_each(0, a.rows, [&](Index j) { exchange(a(from, j), a(to, j)); });
      team.once([&] {
        for (Index list = 0; list < 2; ++list) exchange(rows(from, list), rows(to, list));
        scales.set(to, 0, static_cast<double>(from + 1));
      });
      active = {by_rows ? active.begin : active.begin + 1, active.count - 1};
      team.for_each(active.begin, active.begin + active.count,
                    [&](Index line) { rows(line, 1) -= links(line, to); });
    }
  }

  /// The power of two that brings a row's length closest to its column's, if that gains enough.
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL double best_factor(const Team& team, Matrix<T> a, Range active,
                                              Index i) {
    const Complex<double> squares =
        team.sum(active.begin, active.begin + active.count, [&](Index j) {
          return Complex<double>{square_of(a(j, i)), square_of(a(i, j))};
        });
    double column = std::sqrt(squares.real);
    double row = std::sqrt(squares.imag);
    const double before = column + row;
    if (!(column > 0 && row > 0 && std::isfinite(before))) return 1;
    double factor = 1;
    while (column < row / 2 || column / 2 >= row) {
      const double step = column < row ? 2 : 0.5;
      factor *= step;
      column *= step;
      row /= step;
    }
    return column + row < 0.95 * before ? factor : 1;
  }
};

/// The largest sum of the magnitudes in a column. One team.
struct MeasureOneNorm : Kernel {
  static constexpr int threads = 1024;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Reals<T> norm) {
    const Peak largest = team.peak(0, a.columns, [&](Index j) {
      double sum = 0;
      UPDRAFT_UNROLLED
      for (Index i = 0; i < a.rows; ++i) sum += magnitude(a(i, j));
      return sum;
    });
    team.once([&] { norm.set(0, 0, largest.size); });
  }
};

}  // namespace updraft::kernels
