#pragma once

// Kernels of the general eigenproblem. They work on complex vectors, whatever the matrix is. Each
// has a team for each column, unless it says otherwise.

#include "core/lapack/kernels/arrangement.hpp"

namespace updraft::kernels {

/// Reads eigenvalues and vectors as geev stores them. The vectors get a length of 1.
struct UnpackEigenpairs : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> stored, Matrix<T> list,
                                    Complexes<T> vectors, Complexes<T> values) {
    const Index j = team.index();
    const Index n = stored.rows;
    const auto value_at = [&](Index i) {
      return has_two_parts<T>
                 ? as_complex(list(i))
                 : Complex<double>{as_complex(list(i)).real, as_complex(list(n + i)).real};
    };
    const Complex<double> value = value_at(j);
    const Index partner = has_two_parts<T> || value.imag == 0 ? j : value.imag > 0 ? j + 1 : j - 1;
    if (partner != j &&
        (partner < 0 || partner == n || sum_of_parts(value_at(partner) - conjugate(value)) != 0))
      return team.conclude(Code::inaccurate);
    const auto element = [&](Index i) {
      const Complex<double> own = as_complex(stored(i, j));
      const double other = as_complex(stored(i, partner)).real;
      return partner == j  ? own
             : partner > j ? Complex<double>{own.real, other}
                           : Complex<double>{other, -own.real};
    };
    const double length = std::sqrt(team.sum(0, n, [&](Index i) { return square_of(element(i)); }));
    team.for_each(0, n, [&](Index i) { vectors.set(i, j, (1 / length) * element(i)); });
    team.once([&] { values.set(j, 0, value); });
  }
};

/// Each vector's image under the matrix must be its eigenvalue, or the conjugate, times the vector.
/// They may differ by `tolerance` times the vector's length and the matrix's norm.
struct VerifyResiduals : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> images, Matrix<T> vectors,
                                    Matrix<T> values, Matrix<double> squares, bool conjugates,
                                    double tolerance) {
    const Index j = team.index();
    const Wide<T> value = conjugates ? conjugate(values.at(j)) : values.at(j);
    const double scale = 1 / std::sqrt(squared_length(team, vectors, j));
    const double residual = std::sqrt(team.sum(0, images.rows, [&](Index i) {
      return square_of(scale * (images.at(i, j) - value * vectors.at(i, j)));
    }));
    if (!(residual <= tolerance * frobenius_norm(team, squares) && scale > 0))
      team.conclude(Code::inaccurate);
  }
};

/// The eigenvalues must add up to the trace, which they do not if one is given for another. One
/// team.
struct VerifyTrace : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> a, Matrix<T> values,
                                    Matrix<double> squares, double tolerance) {
    const Wide<T> excess = team.sum(0, a.rows, [&](Index i) { return a.at(i, i) - values.at(i); });
    if (!(magnitude(excess) <= tolerance * frobenius_norm(team, squares)))
      team.conclude(Code::inaccurate);
  }
};

/// A Schur form must have its shape, the eigenvalues in its diagonal blocks, and the norm of the
/// matrix. Both lists of squares are from `MeasureColumns`.
struct VerifySchurForm : Judge {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> form, Complexes<T> values,
                                    Matrix<double> own_squares, Matrix<double> squares,
                                    double tolerance) {
    const Index j = team.index();
    Complex<double> value = as_complex(form(j, j));
    const bool starts_pair = !has_two_parts<T> && values(j).imag > 0;
    if (starts_pair)
      value.imag = std::sqrt(-as_complex(form.at(j + 1, j) * form.at(j, j + 1)).real);
    if (!has_two_parts<T> && values(j).imag < 0) value.imag = values(j).imag;
    const double norm = frobenius_norm(team, squares);
    const double error =
        std::fabs(frobenius_norm(team, own_squares) - norm) + magnitude(value - values.at(j));
    if (squared_length(team, form, j, starts_pair ? j + 2 : j + 1) != 0 ||
        !(error <= tolerance * norm))
      team.conclude(Code::inaccurate);
  }
};

/// Undoes what `Balance` did, and stores the vectors as geev does: of length 1, with the largest
/// element real, and for a real matrix with the first of a conjugate pair across two columns.
struct StoreEigenvectors : Kernel {
  template <class T, class Team>
  static UPDRAFT_IN_KERNEL void run(const Team& team, Matrix<T> stored, Complexes<T> vectors,
                                    Complexes<T> values, Integers rows, Reals<T> scales,
                                    bool are_left) {
    const Index j = team.index();
    const bool is_real = !has_two_parts<T> && values(j).imag == 0;
    if (!has_two_parts<T> && values(j).imag < 0) return;
    const auto element = [&](Index i) {
      const double scale = rows(i, 1) == 0 ? 1 : scales.at(i);
      return (are_left ? 1 / scale : scale) *
             (is_real ? real_part(vectors.at(i, j)) : vectors.at(i, j));
    };
    const Peak top = team.peak(0, stored.rows, [&](Index i) { return magnitude(element(i)); });
    const double length = std::sqrt(
        team.sum(0, stored.rows, [&](Index i) { return square_of((1 / top.size) * element(i)); }));
    const Complex<double> phase =
        is_real ? Complex<double>{1, 0} : (1 / top.size) * conjugate(element(top.index));
    team.for_each(0, stored.rows, [&](Index i) {
      Complex<double> value = (1 / (length * top.size)) * (phase * element(i));
      if (i == top.index) value.imag = 0;
      const Index row = rows(i, 0) - 1;
      if constexpr (has_two_parts<T>) {
        stored.set(row, j, value);
      } else {
        stored.set(row, j, value.real);
        if (!is_real) stored.set(row, j + 1, value.imag);
      }
    });
  }
};

}  // namespace updraft::kernels
