// R's dqrdc2 and dqrls, for matrices of which no column moves.

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

/// As LINPACK's dqrdc defines it.
struct LinpackQr {
  explicit LinpackQr(const Dense& a) : stored(a), qraux(a.columns, 1) {
    for (Index l = 0; l < a.columns; ++l) {
      const Index top = std::min(l, a.rows - 1);
      for (Index k = 0; k < top; ++k) reflect(k, stored, l);
      // A column without a reflector keeps the length that pivoting tracks.
      const double length = stored.length(l, top);
      qraux(l, 0) = length;
      if (top == a.rows - 1) continue;
      const double norm = stored(l, l).real() < 0 ? -length : length;
      for (Index i = l; i < a.rows; ++i) stored(i, l) /= norm;
      qraux(l, 0) = 1.0 + stored(l, l);
      stored(l, l) = -norm;
    }
  }

  /// Applies I - u u^T / u_k to one column.
  void reflect(Index k, Dense& x, Index j) const {
    Scalar share = x(k, j);
    for (Index i = k + 1; i < x.rows; ++i) share += stored(i, k) * x(i, j) / qraux(k, 0).real();
    x(k, j) -= share * qraux(k, 0);
    for (Index i = k + 1; i < x.rows; ++i) x(i, j) -= share * stored(i, k);
  }

  /// Q^T Y
  Dense effects(Dense y) const {
    for (Index j = 0; j < y.columns; ++j) {
      for (Index k = 0; k < std::min(stored.columns, stored.rows - 1); ++k) reflect(k, y, j);
    }
    return y;
  }

  Dense stored;
  Dense qraux;
};

LapackInput make(Random& random, const Lapack& call, LapackArguments& given) {
  given.rcond = 1e-7;
  return {.a = regular_matrix(random, Precision::d, given.m, given.n),
          .b = any_matrix(random, Precision::d, call.b.rows(), call.b.columns())};
}

void inspect(Inspection& in) {
  const LinpackQr expected(in.input.a);
  const Dense stored = in.output(in.call.a);
  for (const Triangle& part : {Triangle{Uplo::upper}, strictly(Uplo::lower)})
    in.measure("factors", distance(stored.within(part), expected.stored.within(part)));
  in.measure("qraux", distance(in.output(in.call.list), expected.qraux));
  if (in.call.routine.operation == Operation::qrdc2) return;

  const Dense& y = in.input.b;
  const Dense coefficients = in.output(in.call.extras[0]);
  const Dense residuals = in.output(in.call.extras[1]);
  in.measure("effects", distance(in.output(in.call.extras[2]), expected.effects(y)));
  in.measure("residuals", distance(residuals, y - in.input.a * coefficients, y.norm()));
  in.measure("least residual",
             (adjoint(in.input.a) * residuals).norm() / (in.input.a.norm() * y.norm()));
  for (Index j = 0; j < y.columns; ++j)
    in.require("zeros past the rank", coefficients.length(j, in.call.order()) == 0);
}

}  // namespace

const LapackFamily linpack_qr{make, inspect};

}  // namespace updraft::test
