#pragma once

// The Q of a QR factorisation acts a block of reflectors at a time, each as I - V T V^H with a
// triangular T (Schreiber and Van Loan, 1989), so that all the work is in products.

#include "core/lapack/steps.hpp"

namespace updraft {

/// As geqrf leaves it.
struct Qr {
  View stored;
  View factors;

  Index count() const { return factors.rows(); }
  /// The square at the top left, as R.
  TriangularFactor r() const { return {stored.block({0, count()}, {0, count()}), Uplo::upper}; }
};

/// C = Q C or C Q, with Q or its adjoint.
void apply_q(Steps& steps, const Qr& qr, Transpose transpose, const View& c,
             Side side = Side::left);

/// The T of each block of `block` reflectors, side by side, as geqrt gives them.
View block_triangles(Steps& steps, const Qr& qr, Index block);

/// As `apply_q`, for reflectors that come with those.
void apply_blocks(Steps& steps, const View& stored, const View& triangles, Transpose transpose,
                  const View& c, Side side);

}  // namespace updraft
