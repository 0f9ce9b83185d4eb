#pragma once

// Kernels around the QR factorisation.

#include "core/lapack/kernels/kernel.hpp"

namespace updraft::kernels {

/// With D = diag(factors), scales G to D G, and sets T to D. A team for each column.
struct StartBlockTriangle : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> g, Matrix<T> factors, Matrix<T> t) {
    const Index j = team.index();
    team.for_each(0, g.rows, [&](Index i) {
      g.set(i, j, factors.at(i) * g.at(i, j));
      t(i, j) = i == j ? factors(i) : T{};
    });
  }
};

/// Finds the order of columns in which QR with column pivoting (Businger and Golub, 1965) takes
/// them, and spoils A. No column moves. `squares` starts as `MeasureColumns` left it, and each step
/// measures what remains of the columns afresh. There are two rounds for each pivot.
struct ChoosePivotColumns : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<double> squares,
                                    Integers origins) {
    const Index k = team.round() / 2;
    if (team.round() % 2 == 1) return reflect(team, a, squares, origins, k);
    if (team.index() > 0) return;
    if (k == 0) team.for_each(0, a.columns, [&](Index j) { origins(j) = j + 1; });
    const Peak longest = team.peak(k, a.columns, [&](Index j) { return squares(origins(j) - 1); });
    team.once([&] { exchange(origins(k), origins(longest.index)); });
  }

 private:
  // The reflector is I - v v^H / (length (length + |x_k|)), with v = x + phase(x_k) length e_k.
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void reflect(const Team& team, Matrix<T> a, Matrix<double> squares,
                                        Integers origins, Index k) {
    const Index pivot = origins(k) - 1;
    const double length = std::sqrt(squares(pivot));
    const double top = magnitude(a(k, pivot));
    const Wide<T> head = top > 0 ? (1 + length / top) * a.at(k, pivot) : from_real<T>(length);
    const double weight = length > 0x1p-500 ? 1 / (length * (length + top)) : 0;
    for (Index place = k + 1 + team.index(); place < a.columns; place += team.count()) {
      const Index j = origins(place) - 1;
      const Wide<T> share = weight * team.sum(k, a.rows, [&](Index i) {
        return conjugate(i == k ? head : a.at(i, pivot)) * a.at(i, j);
      });
      const double square = team.sum(k + 1, a.rows, [&](Index i) {
        a.set(i, j, a.at(i, j) - share * a.at(i, pivot));
        return square_of(a(i, j));
      });
      team.once([&] { squares(j) = square; });
    }
  }
};

/// No column of R may be longer, from any row down, than that row's diagonal element, by more than
/// `tolerance` times the first. Each team takes as many columns as it has threads.
struct VerifyPivotColumns : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> r, double tolerance) {
    const Index left = team.index() * threads;
    const Peak excess =
        team.peak(left, left + threads < r.columns ? left + threads : r.columns, [&](Index j) {
          double square = 0;
          double most = 0;
          for (Index k = j < r.rows ? j : r.rows - 1; k >= 0; --k) {
            square += square_of(r(k, j));
            most = std::fmax(most, std::sqrt(square) - magnitude(r(k, k)));
          }
          return most;
        });
    if (excess.size > tolerance * magnitude(r(0, 0))) team.conclude(Code::inaccurate);
  }
};

/// Rejects a matrix with a zero on its diagonal. One team.
struct RequireWholeDiagonal : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a) {
    const double zeros = team.sum(0, a.rows < a.columns ? a.rows : a.columns,
                                  [&](Index i) { return sum_of_parts(a(i, i)) == 0 ? 1.0 : 0.0; });
    if (zeros > 0) team.conclude(Code::rejected);
  }
};

/// Where a column needs no reflector, geqrf uses none. LINPACK reflects it all the same, unless it
/// is in the last row, and so negates a row of R. A team for each reflector.
struct ReflectAsLinpack : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> qr, Matrix<T> factors) {
    const Index k = team.index();
    if (sum_of_parts(factors(k)) > 0 || k == qr.rows - 1) return;
    team.for_each(k, qr.columns, [&](Index j) { qr(k, j) = -qr(k, j); });
    team.once([&] { factors.set(k, 0, from_real<T>(2)); });
  }
};

/// LINPACK stores each reflector's vector times its factor. For a column that has no reflector, it
/// leaves the size of its last element in the factor's place. A team for each column.
struct StoreAsLinpack : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> qr, Matrix<T> factors,
                                    Matrix<T> qraux) {
    const Index j = team.index();
    const Index last = qr.rows - 1;
    const Wide<T> factor = j < last ? factors.at(j) : from_real<T>(magnitude(qr(last, j)));
    team.for_each(j + 1, qr.rows, [&](Index i) { qr.set(i, j, factor * qr.at(i, j)); });
    team.once([&] { qraux.set(j, 0, factor); });
  }
};

}  // namespace updraft::kernels
