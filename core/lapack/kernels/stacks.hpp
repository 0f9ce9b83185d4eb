#pragma once

// Kernels for a stack of small matrices. Each column of an array holds one matrix, row by row, and
// has a team. As with a large matrix, a probe goes through both sides of the factorisation, and a
// pivot that is only `noise` rejects the call.

#include "core/lapack/kernels/kernel.hpp"
#include "core/lapack/ops.hpp"

namespace updraft::kernels {

template <class T>
struct Stacked {
  UPDRAFT_IN_KERNEL T& operator()(Index i, Index j) const {
    return data[i * row_stride + j * column_stride];
  }
  UPDRAFT_IN_KERNEL Wide<T> at(Index i, Index j) const { return wide((*this)(i, j)); }
  UPDRAFT_IN_KERNEL void set(Index i, Index j, Wide<T> value) const {
    assign((*this)(i, j), value);
  }

  T* data;
  Index row_stride;
  Index column_stride = 1;
};

template <class Team, class Work>
UPDRAFT_IN_KERNEL void for_each_in(const Team& team, Range rows, Range columns, Work work) {
  team.for_each(0, rows.count * columns.count, [&](Index place) {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): with no columns, there are no places.
    work(rows.begin + place / columns.count, columns.begin + place % columns.count);
  });
}

/// By one thread.
template <class Term>
UPDRAFT_IN_KERNEL auto sum_over(Index begin, Index end, Term term) {
  decltype(term(begin)) sum{};
  for (Index i = begin; i < end; ++i) sum = sum + term(i);
  return sum;
}

/// Solves A X = B with partial pivoting, where B is the identity if it has no rows. Without any
/// `sides`, X lists the pivots, negated where rows were interchanged. `work` holds [A B A probe].
struct EliminateEach : Judge {
  static constexpr int threads = 128;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> all_a, Matrix<T> all_b,
                                    Matrix<T> work, Matrix<T> all_x, Index n, Index sides,
                                    double noise, double tolerance) {
    const Index last = n + sides;
    const Stacked<T> a{&all_a(0, team.index()), n};
    const Stacked<T> b{&all_b(0, team.index()), sides};
    const Stacked<T> w{&work(0, team.index()), last + 1};
    T* const x = &all_x(0, team.index());
    const auto probed = [&](const Stacked<T>& matrix, Index i, Index first) {
      return sum_over(first, n, [&](Index j) { return fixed_noise(j, 0) * matrix.at(i, j); });
    };
    for_each_in(team, {0, n}, {0, last}, [&](Index i, Index j) {
      if (j < n) return w.set(i, j, a.at(i, j));
      w.set(i, j, all_b.rows > 0 ? b.at(i, j - n) : from_real<T>(i == j - n ? 1 : 0));
    });
    team.for_each(0, n, [&](Index i) { w.set(i, last, probed(a, i, 0)); });

    for (Index k = 0; k < n; ++k) {
      const Index row = team.peak(k, n, [&](Index i) { return sum_of_parts(w(i, k)); }).index;
      if (row != k) team.for_each(k, last + 1, [&](Index j) { exchange(w(k, j), w(row, j)); });
      const Wide<T> pivot = w.at(k, k);
      const double above = team.sum(0, k, [&](Index i) { return square_of(w(i, k)); });
      if (!(square_of(pivot) > noise * noise * above)) return team.conclude(Code::rejected);
      if (sides == 0) team.once([&] { assign(x[k], row == k ? pivot : -pivot); });
      team.for_each(k + 1, n, [&](Index i) { w.set(i, k, divided(w.at(i, k), pivot)); });
      for_each_in(team, {k + 1, n - k - 1}, {k + 1, last - k},
                  [&](Index i, Index j) { w.set(i, j, w.at(i, j) - w.at(i, k) * w.at(k, j)); });
    }
    const Peak error =
        team.peak(0, n, [&](Index i) { return magnitude(probed(w, i, i) - w.at(i, last)); });
    const Peak size = team.peak(0, n, [&](Index i) {
      return sum_over(i, n, [&](Index j) { return sum_of_parts(w(i, j)); });
    });
    if (!(error.size <= tolerance * size.size)) return team.conclude(Code::inaccurate);

    const Stacked<T> solution{x, sides};
    for (Index k = n - 1; k >= 0 && sides > 0; --k) {
      team.for_each(0, sides,
                    [&](Index j) { solution.set(k, j, divided(w.at(k, n + j), w.at(k, k))); });
      for_each_in(team, {0, k}, {0, sides}, [&](Index i, Index j) {
        w.set(i, n + j, w.at(i, n + j) - w.at(i, k) * solution.at(k, j));
      });
    }
  }

 private:
  static UPDRAFT_IN_KERNEL double divided(double x, double y) { return x / y; }
  static UPDRAFT_IN_KERNEL Complex<double> divided(Complex<double> x, Complex<double> y) {
    return x * reciprocal(y);
  }
};

/// A = L L^H, with zeros in the other half. An upper half is read as the conjugate matrix, whose L
/// is the transpose of the factor that is wanted. `work` has room for a vector.
struct CholeskyOfEach : Judge {
  static constexpr int threads = 128;

  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> all_a, Matrix<T> factors,
                                    Matrix<T> work, bool is_upper, double noise, double tolerance) {
    const Index n = work.rows;
    const Index own = team.index();
    const Stacked<T> a{&all_a(0, own), is_upper ? 1 : n, is_upper ? n : 1};
    const Stacked<T> l{&factors(0, own), a.row_stride, a.column_stride};
    const auto given = [&](Index i, Index j) {
      return i == j ? real_part(a.at(i, i)) : i > j ? a.at(i, j) : conjugate(a.at(j, i));
    };
    for_each_in(team, {0, n}, {0, n},
                [&](Index i, Index j) { l.set(i, j, i >= j ? given(i, j) : Wide<T>{}); });

    for (Index k = 0; k < n; ++k) {
      const double square = as_complex(l(k, k)).real;
      if (!(square > noise * magnitude(given(k, k)))) return team.conclude(Code::rejected);
      const double root = std::sqrt(square);
      team.for_each(k, n, [&](Index i) {
        l.set(i, k, i == k ? from_real<T>(root) : (1 / root) * l.at(i, k));
      });
      const Range rest{k + 1, n - k - 1};
      for_each_in(team, rest, rest, [&](Index i, Index j) {
        if (i >= j) l.set(i, j, l.at(i, j) - l.at(i, k) * conjugate(l.at(j, k)));
      });
    }
    team.for_each(0, n, [&](Index j) {
      work.set(j, own,
               sum_over(j, n, [&](Index i) { return fixed_noise(i, 0) * conjugate(l.at(i, j)); }));
    });
    const Peak error = team.peak(0, n, [&](Index i) {
      return magnitude(sum_over(0, n, [&](Index j) {
        return l.at(i, j) * work.at(j, own) - fixed_noise(j, 0) * given(i, j);
      }));
    });
    const Peak size = team.peak(0, n, [&](Index i) {
      return sum_over(0, n, [&](Index j) { return sum_of_parts(given(i, j)); });
    });
    if (!(error.size <= tolerance * size.size)) team.conclude(Code::inaccurate);
  }
};

}  // namespace updraft::kernels
