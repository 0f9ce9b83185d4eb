#pragma once

// The factorisation of a symmetric or Hermitian indefinite matrix with the partial pivoting of
// Bunch and Kaufman (1977), stored as sytrf stores it in the lower half.

#include "core/lapack/kernels/kernel.hpp"

namespace updraft::kernels {

/// The element across the diagonal.
template <class Value>
UPDRAFT_IN_KERNEL Value mirrored(Value value, bool hermitian) {
  return hermitian ? conjugate(value) : value;
}

/// A block of D of order 2.
template <class Value>
struct DiagonalPair {
  Value top;
  Value below;
  Value above;
  Value bottom;

  /// Replaces [x; y] by its product with the inverse. Dividing by the elements off the diagonal
  /// first, which are the large ones, keeps it from overflowing.
  UPDRAFT_IN_KERNEL void solve(Value& x, Value& y) const {
    const Value first = top * reciprocal(above);
    const Value second = bottom * reciprocal(below);
    const Value over_above = x * reciprocal(above);
    const Value over_below = y * reciprocal(below);
    const Value scale = reciprocal(first * second - from_real<Value>(1));
    x = scale * (second * over_above - over_below);
    y = scale * (first * over_below - over_above);
  }
};

/// Factorises the columns from `first` to before `last`, and one more if a pair straddles the end,
/// which the next panel then leaves out. A has both halves. The rest of it only has its
/// interchanges, and still lacks the product of the panel's L with the mirror image of W = L D.
///
/// Each column takes three rounds, and each team a range of the rows. `w` and `l` start as zeros,
/// with a column more than the panel; `w` has two further ones for the candidates. `notes` has a
/// row for each team, and carries the next column's number from one panel to the next.
struct FactorisePanel : Kernel {
  static constexpr int threads = 128;
  static constexpr Index rounds_a_column = 3;
  static constexpr Index columns_of_notes = 6;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<T> w, Matrix<T> l,
                                    Integers pivots, Matrix<double> notes, Index first, Index last,
                                    bool hermitian) {
    // Steps read the column's number from one place, and write it to the other.
    const Index step = first + team.round() / rounds_a_column;
    const Index phase = team.round() % rounds_a_column;
    Column<T, Team> column{
        team, a, w, l, pivots, notes, first, hermitian, static_cast<Index>(notes(0, 4 + step % 2))};
    Index next = column.k;
    if (column.k < last) {
      if (phase == 0) column.update(column.k, 0);
      if (phase == 1) column.try_second_candidate();
      if (phase == 2) next += column.eliminate();
    }
    if (phase == 2 && team.index() == 0)
      team.once([&] { notes(0, 5 - step % 2) = static_cast<double>(next); });
  }

 private:
  template <class T, class Team>
  struct Column {
    /// (1 + sqrt(17)) / 8, which bounds the growth best.
    static constexpr double alpha = 0.6403882032022076;

    const Team& team;
    Matrix<T> a;
    Matrix<T> w;
    Matrix<T> l;
    Integers pivots;
    Matrix<double> notes;
    Index first;
    bool hermitian;
    Index k;

    UPDRAFT_IN_KERNEL Index top() const { return k + (a.rows - k) * team.index() / team.count(); }
    UPDRAFT_IN_KERNEL Index end() const {
      return k + (a.rows - k) * (team.index() + 1) / team.count();
    }
    UPDRAFT_IN_KERNEL Wide<T> candidate(Index i, Index which) const {
      return w.at(i, l.columns + which);
    }

    /// Brings a column up to date as a candidate, and notes its largest element off the diagonal.
    UPDRAFT_IN_KERNEL void update(Index j, Index which) const {
      const Peak own = team.peak(top(), end(), [&](Index i) {
        Wide<T> sum{};
        UPDRAFT_UNROLLED
        for (Index p = 0; p < k - first; ++p)
          sum = multiply_add(l.at(i, p), mirrored(w.at(j, p), hermitian), sum);
        const Wide<T> value = a.at(i, j) - sum;
        w.set(i, l.columns + which, hermitian && i == j ? real_part(value) : value);
        return i == j ? 0 : sum_of_parts(candidate(i, which));
      });
      team.once([&] {
        notes(team.index(), 2 * which) = own.size;
        notes(team.index(), 2 * which + 1) = static_cast<double>(own.index);
      });
    }

    UPDRAFT_IN_KERNEL Peak largest(Index which) const {
      const Peak best = team.peak(0, team.count(), [&](Index t) { return notes(t, 2 * which); });
      return {best.size, static_cast<Index>(notes(best.index, 2 * which + 1))};
    }

    UPDRAFT_IN_KERNEL bool is_weak(const Peak& below) const {
      return below.index > k && sum_of_parts(candidate(k, 0)) < alpha * below.size;
    }

    UPDRAFT_IN_KERNEL void try_second_candidate() const {
      const Peak below = largest(0);
      if (is_weak(below)) update(below.index, 1);
    }

    /// Chooses the pivot, and returns its order.
    UPDRAFT_IN_KERNEL Index eliminate() const {
      const Peak below = largest(0);
      if (!is_weak(below)) return take(1, k, 0);
      const double across = largest(1).size;
      if (sum_of_parts(candidate(k, 0)) >= alpha * below.size * (below.size / across))
        return take(1, k, 0);
      const bool is_single = sum_of_parts(candidate(below.index, 1)) >= alpha * across;
      return is_single ? take(1, below.index, 1) : take(2, below.index, 0);
    }

    /// The pivot's last row changes places with `other`. Its first column is the candidate `which`.
    UPDRAFT_IN_KERNEL Index take(Index order, Index other, Index which) const {
      const Index last = k + order - 1;
      const Index p = k - first;
      // For the row of L, which is solved from the right.
      const Wide<T> off = candidate(other, 0);
      const DiagonalPair<Wide<T>> transposed{candidate(k, 0), mirrored(off, hermitian), off,
                                             candidate(other, 1)};
      const Wide<T> single = candidate(other, which);
      team.for_each(top(), end(), [&](Index i) {
        if (other != last) move_aside(i, last, other);
        const Index source = i == last ? other : i == other ? last : i;
        Wide<T> x = candidate(source, which);
        Wide<T> y = order == 2 ? candidate(source, 1) : Wide<T>{};
        if (i > last) {
          w.set(i, p, x);
          if (order == 2) w.set(i, p + 1, y);
          if (order == 2) transposed.solve(x, y);
          if (order == 1) x = x * reciprocal(single);
          l.set(i, p, x);
          if (order == 2) l.set(i, p + 1, y);
        }
        a.set(i, k, x);
        if (order == 2 && i > k) a.set(i, k + 1, y);
      });
      if (team.index() > 0) return order;
      // Rows that are done must take no part in the panel's product.
      team.for_each(0, p, [&](Index j) {
        l(other, j) = l(last, j);
        w(other, j) = w(last, j);
        l(last, j) = w(last, j) = T{};
      });
      team.once([&] { pivots(k) = pivots(last) = order == 1 ? other + 1 : -other - 1; });
      return order;
    }

    /// Row i's share of copying row and column `from` over those of `to`.
    UPDRAFT_IN_KERNEL void move_aside(Index i, Index from, Index to) const {
      if (i < from || i == to) return;
      const Index place = i == from ? to : i;
      a(to, place) = mirrored(a(i, from), hermitian);
      a(place, to) = a(i, from);
    }
  };
};

/// Turns the pivots of one half into those of the other, for the reversed matrix. One team.
struct ReversePivots : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Integers from, Integers to) {
    const Index past = from.rows + 1;
    team.for_each(0, from.rows,
                  [&](Index i) { to(from.rows - 1 - i) = (from(i) > 0 ? past : -past) - from(i); });
  }
};

/// Lists for each row the other row of its block of D, or itself, and beside that the row with
/// which it was interchanged. Both count from 0. One team.
struct ReadBlocks : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Integers pivots, Integers blocks) {
    team.for_each(0, pivots.rows, [&](Index i) {
      // A pair's pivots are equal, though those of several pairs in a row may be too.
      Index start = i;
      while (pivots(i) < 0 && start > 0 && pivots(start - 1) == pivots(i)) --start;
      const Index partner = pivots(i) > 0 ? i : (i - start) % 2 == 0 ? i + 1 : i - 1;
      blocks(i, 0) = partner;
      blocks(i, 1) = partner > i ? i : (pivots(i) > 0 ? pivots(i) : -pivots(i)) - 1;
    });
  }
};

/// Gives the L of P A P^T = L D L^T below its diagonal, in which later interchanges have been
/// applied to earlier columns, and P as the row that each came from. A team takes one square tile.
struct UnpackFactor : Kernel {
  static constexpr Index tile = threads;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> stored, Integers blocks,
                                    Matrix<T> l, Integers origins) {
    const Index tiles = (l.rows + tile - 1) / tile;
    const Index top = team.index() % tiles * tile;
    const Index left = team.index() / tiles * tile;
    team.for_each(top, top + tile < l.rows ? top + tile : l.rows, [&](Index i) {
      // It follows its row back through the interchanges, of which only those up to its own move
      // it.
      Index source = i;
      for (Index j = i; j >= left; --j) {
        if (j < i && j < left + tile) l(i, j) = blocks(j, 0) == i ? T{} : stored(source, j);
        // A pair's interchange came before both of its columns.
        if (blocks(j, 0) < j) continue;
        const Index own = blocks(j, 0);
        const Index other = blocks(own, 1);
        source = source == own ? other : source == other ? own : source;
      }
      if (left == 0) origins(i) = source + 1;
    });
  }
};

/// Y = D X, or D^-1 X. A team for each column.
struct ApplyBlocks : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> stored, Integers blocks,
                                    Matrix<T> x, Matrix<T> y, bool hermitian, bool inverts) {
    const Index j = team.index();
    const auto diagonal = [&](Index i) {
      return hermitian ? real_part(stored.at(i, i)) : stored.at(i, i);
    };
    team.for_each(0, x.rows, [&](Index i) {
      if (blocks(i, 0) == i)
        y.set(i, j, (inverts ? reciprocal(diagonal(i)) : diagonal(i)) * x.at(i, j));
      if (blocks(i, 0) <= i) return;
      const Wide<T> below = stored.at(i + 1, i);
      const DiagonalPair<Wide<T>> d{diagonal(i), below, mirrored(below, hermitian),
                                    diagonal(i + 1)};
      Wide<T> first = x.at(i, j);
      Wide<T> second = x.at(i + 1, j);
      if (inverts) d.solve(first, second);
      y.set(i, j, inverts ? first : d.top * first + d.above * second);
      y.set(i + 1, j, inverts ? second : d.below * first + d.bottom * second);
    });
  }
};

/// Rejects a block of D that is at most `share` of what cancelled to give it. A team for each row.
struct RequireSoundBlocks : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> stored, Integers blocks,
                                    Matrix<T> l, double share) {
    const auto size = [&](Index j) {
      const Index partner = blocks(j, 0);
      return magnitude(partner < j ? stored(j, partner) : stored(partner, j));
    };
    const auto cancelled = [&](Index i) {
      return std::sqrt(team.sum(0, i, [&](Index j) { return square_of(l(i, j)) * size(j); }));
    };
    const Index i = team.index();
    const double own = cancelled(i);
    const double other = blocks(i, 0) == i ? own : cancelled(blocks(i, 0));
    if (!(size(i) > share * own * other)) team.conclude(Code::rejected);
  }
};

}  // namespace updraft::kernels
