#pragma once

// The decompositions that drivers are built from. Each overwrites A, and is verified against what
// A was, since cuSOLVER can return finite but wrong factors and report success. probes.hpp says
// how.

#include "core/lapack/reflectors.hpp"

namespace updraft {

struct Lu {
  View factors;
  View pivots;
};

/// P A = L U. A matrix that is singular but for rounding is rejected.
Lu verified_lu(Steps& steps, const View& a);

/// A = L L^H, given both halves. L^H is left in the upper one. A matrix that is only just definite
/// is rejected.
TriangularFactor verified_cholesky(Steps& steps, const View& a);

/// Room for a matrix that `verified_qr` is to factorise.
View room_for_qr(Steps& steps, Index rows, Index columns);
/// A matrix, or its adjoint, in such room.
View upload_for_qr(Steps& steps, const View& host, bool as_adjoint);
/// A = Q R.
Qr verified_qr(Steps& steps, const View& a);
/// The square R, with zeros below it.
View copy_of_r(Steps& steps, const Qr& qr);
/// The first `columns` of Q [top 0; 0 I], for a square `top`.
View q_times(Steps& steps, const Qr& qr, const View& top, Index columns);

struct PivotedQr {
  Qr qr;
  View origins;  ///< Where each column came from, counted from 1.
};

/// A P = Q R, with the longest column first at each step. It leaves A as it is.
PivotedQr verified_pivoted_qr(Steps& steps, const View& a);

/// A = V diag(w) V^H, given both halves. V replaces A. Returns w, ascending.
View verified_eigenvectors(Steps& steps, const View& a, Uplo reduced_from);

struct Svd {
  View u;
  View values;
  View v;
};

/// cuSOLVER's polar method gives up on most large matrices in single precision.
constexpr Method first_method_of_svd(Precision precision) {
  return is_double(precision) ? Method::fastest : Method::stable;
}

/// A = U diag(values) V^H, for an A that is not wide. U has as many columns as A, or as rows.
Svd verified_svd(Steps& steps, const View& a, Index columns_of_u);

/// Q^H Q = I, for a Q that was formed from reflectors.
void verify_formed_q(Steps& steps, const View& q);

}  // namespace updraft
