#pragma once

// Kernels that find a rank, or count eigenvalues. `noise` is the size of rounding, as a share of
// the largest value. Where that would decide the count, they reject the call, so that the program
// gets the CPU library's own. Each has one team, unless it says otherwise.

#include "core/lapack/kernels/kernel.hpp"

namespace updraft::kernels {

/// Whether a singular value, as a share of the largest, is on the threshold or both are only noise.
/// A tie with a tiny threshold must be close, or most spectra that fall smoothly would have one.
UPDRAFT_IN_KERNEL inline bool is_undecided(double share, double rcond, double noise) {
  return !(share > noise || rcond > noise) ||
         std::fabs(share - rcond) <= std::fmin(noise, rcond * 1e-4);
}

/// Counts the descending singular values that are more than `rcond` times the first.
struct CountSingularValues : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Reals<T> values, Integers rank, double rcond,
                                    double noise) {
    const double first = values(0);
    const double undecided = team.sum(0, values.rows, [&](Index i) {
      return is_undecided(values(i) / first, rcond, noise) ? 1.0 : 0.0;
    });
    if (undecided > 0 || first == 0) return team.conclude(Code::rejected);
    const double count =
        team.sum(0, values.rows, [&](Index i) { return values(i) > rcond * first ? 1.0 : 0.0; });
    team.once([&] { rank(0) = static_cast<Index>(count); });
  }
};

/// Divides the first `rank` rows by their values, and clears the rest. A team for each column.
struct DivideBySingularValues : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> c, Reals<T> values, Integers rank) {
    const Index j = team.index();
    team.for_each(0, c.rows, [&](Index i) {
      c.set(i, j, i < rank(0) ? (1 / values.at(i)) * c.at(i, j) : Wide<T>{});
    });
  }
};

/// The order of the largest leading triangle of R whose condition is below 1 / `rcond`, by
/// incremental condition estimation (Bischof, 1990), as gelsy defines the rank. `x` has room for
/// two vectors.
struct EstimateRank : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> r, Matrix<T> x, Integers rank,
                                    double rcond, double noise, Index guess) {
    const double unit = magnitude(r(0, 0));
    if (unit == 0) return team.conclude(Code::rejected);
    team.for_each(0, 2, [&](Index end) { x.set(0, end, from_real<T>(1)); });
    double least = 1;
    double most = 1;
    Index k = 1;
    for (; k < x.rows; ++k) {
      least = extend(team, r, x, k, unit, least, false);
      most = extend(team, r, x, k, unit, most, true);
      if (is_undecided(least / most, rcond, noise)) return team.conclude(Code::rejected);
      if (rcond * most > least) break;
    }
    team.once([&] { rank(0) = k; });
    if (k != guess) team.conclude(Code::miscounted, {0, k});
  }

 private:
  // With x of length 1 and |x^H R| = size, the best [s x; c] for one more column of R has (s, c) an
  // eigenvector of diag(size^2, 0) + [alpha; gamma] [alpha; gamma]^H. Sizes are in `unit`s.
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL double extend(const Team& team, Matrix<T> r, Matrix<T> x, Index k,
                                         double unit, double size, bool is_largest) {
    const Index end = is_largest ? 1 : 0;
    const Wide<T> alpha =
        (1 / unit) * team.sum(0, k, [&](Index i) { return conjugate(x.at(i, end)) * r.at(i, k); });
    const Wide<T> gamma = (1 / unit) * r.at(k, k);
    const double top = size * size + square_of(alpha);
    const double half_gap = (top - square_of(gamma)) / 2;
    const Wide<T> corner = alpha * conjugate(gamma);
    const double root = std::hypot(half_gap, magnitude(corner));
    const double largest = std::sqrt(top - half_gap + root);
    const Wide<T> lead = from_real<T>(root > 0 ? std::fabs(half_gap) + root : 1);
    Wide<T> s = half_gap >= 0 ? lead : corner;
    Wide<T> c = half_gap >= 0 ? conjugate(corner) : lead;
    if (!is_largest) {
      exchange(s, c);
      s = -conjugate(s);
      c = conjugate(c);
    }
    const double scale = 1 / std::hypot(magnitude(s), magnitude(c));
    team.for_each(0, k + 1,
                  [&](Index i) { x.set(i, end, scale * (i < k ? s * x.at(i, end) : c)); });
    return is_largest ? largest : size * magnitude(gamma) / largest;
  }
};

/// Finds which of the ascending values lie above `lower` and up to `upper`. The guess is that
/// `count` do, from `first` on.
struct CountInInterval : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Reals<T> values, Integers found, double lower,
                                    double upper, double noise, Index first, Index count) {
    const auto up_to = [&](double bound) {
      return static_cast<Index>(
          team.sum(0, values.rows, [&](Index i) { return values(i) <= bound ? 1.0 : 0.0; }));
    };
    const double margin = noise * std::fmax(-values.at(0), values.at(values.rows - 1));
    const Index below = up_to(lower - margin);
    const Index within = up_to(upper - margin) - below;
    if (up_to(lower + margin) != below || up_to(upper + margin) != below + within)
      return team.conclude(Code::rejected);
    team.once([&] { found(0) = within; });
    if (within != count || (within > 0 && below != first))
      team.conclude(Code::miscounted, {below, within});
  }
};

}  // namespace updraft::kernels
