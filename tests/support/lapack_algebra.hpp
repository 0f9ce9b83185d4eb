#pragma once

// The arithmetic that LAPACK's results are held to. It shares no code with Updraft's kernels, nor
// with the host devices' solver. A list is a single column.

#include "tests/support/dense.hpp"

namespace updraft::test {

/// A half without its diagonal.
constexpr Triangle strictly(Uplo uplo) { return {uplo, false, uplo == Uplo::lower ? 1 : -1}; }

Dense operator*(const Dense& a, const Dense& b);
Dense operator*(Scalar factor, Dense a);
Dense operator-(Dense a, const Dense& b);
Dense adjoint(const Dense& a);
Dense transposed(const Dense& a);
/// By LAPACK's letter N, T or C.
Dense as_read(const Dense& a, char trans);

Dense block_of(const Dense& a, Range rows, Range columns);
Dense corner(const Dense& a, Index rows, Index columns);
Dense column_of(const Dense& a, Index j);
/// The triangle of `a`, with ones on its diagonal.
Dense unit_triangle(const Dense& a, Uplo uplo);
/// The Hermitian matrix, or else the symmetric one, that has this half of `a`.
Dense mirrored(const Dense& a, Uplo uplo, bool hermitian = true);
/// diag(list) X
Dense weighted(const Dense& list, Dense x);

/// What both sides of an equation are multiplied by, so that checking it takes O(n^2) work: the
/// identity, or for a long side a few random vectors.
Dense trial_vectors(Index length);

double distance(const Dense& a, const Dense& b, double scale);
/// Relative to `b`.
double distance(const Dense& a, const Dense& b);
double from_orthonormal(const Dense& q);

/// The lower L of A = L L^H.
Dense cholesky_factor(Dense a);
/// L^-1 X, for a lower L.
Dense divided(const Dense& l, Dense x);
/// Q X, or Q^H X, for reflectors that are stored as by geqrf.
Dense reflected(const Dense& stored, const Dense& factors, Dense x, bool by_adjoint = false);
/// The part of X that is orthogonal to the columns of A, which has this rank.
Dense outside_range(Dense a, Index rank, Dense x);

/// Of a Hermitian matrix, ascending.
Dense eigenvalues(Dense a);
/// Descending.
Dense singular_values(Dense a);

}  // namespace updraft::test
