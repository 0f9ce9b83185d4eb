// The QR and LQ factorisations, and the routines that form or apply their Q. An LQ factorisation is
// the QR of the adjoint.

#include <numbers>

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

using enum Operation;

/// The T of each block of reflectors, side by side, as larft defines it. `unused` fills the rest.
Dense block_triangles(const Dense& stored, const Dense& factors, Index width, Scalar unused) {
  const Dense v = unit_triangle(stored, Uplo::lower);
  Dense t = Dense::from(width, factors.rows, [&](Index, Index) { return unused; });
  for (Index j = 0; j < factors.rows; ++j) {
    const Range earlier{j - j % width, j % width};
    const Dense angles = adjoint(adjoint(column_of(v, j)) * block_of(v, {0, v.rows}, earlier));
    const Dense above = block_of(t, {0, earlier.count}, earlier).within({Uplo::upper}) * angles;
    for (Index i = 0; i < earlier.count; ++i) t(i, j) = -factors(j, 0) * above(i, 0);
    t(earlier.count, j) = factors(j, 0);
  }
  return t;
}

LapackInput make_matrix(Random& random, const Lapack& /*call*/, LapackArguments& given) {
  return {any_matrix(random, given.routine.precision, given.m, given.n)};
}

Dense factors_from_triangles(Inspection& in, const Dense& stored) {
  const Dense t = in.output(in.call.extras[0]);
  const Index width = in.arguments.nb;
  Dense factors = Dense::from(t.columns, 1, [&](Index j, Index) { return t(j % width, j); });
  in.measure("block triangles", distance(t, block_triangles(stored, factors, width, 0)));
  return factors;
}

/// Each column was the longest of what remained when it was taken.
void inspect_pivot_order(Inspection& in, const Dense& r) {
  for (Index j = 1; j < r.columns; ++j) {
    double length = 0;
    for (Index k = std::min(j, r.rows - 1); k >= 0; --k) {
      length = std::hypot(length, std::abs(r(k, j)));
      const double excess = length - std::abs(r(k, k));
      if (excess > 0) in.measure("pivot order", excess / std::abs(r(0, 0)));
    }
  }
}

void inspect_factorisation(Inspection& in) {
  const Operation operation = in.call.routine.operation;
  const char trans = operation == gelqf ? 'C' : 'N';
  const Dense stored = as_read(in.output(in.call.a), trans);
  const Dense r = stored.within({Uplo::upper});
  const Dense factors =
      operation == geqrt ? factors_from_triangles(in, stored) : in.output(in.call.list);
  Dense a = as_read(in.input.a, trans);
  if (operation == geqp3) {
    const std::vector<Index> origins = in.integers(in.call.pivots);
    if (!in.require("a permutation", is_ordering(origins))) return;
    a = Dense::from(a.rows, a.columns, [&](Index i, Index j) { return a(i, origins[j] - 1); });
    inspect_pivot_order(in, r);
  }
  for (Index i = 0; i < factors.rows; ++i) in.require("real diagonal", r(i, i).imag() == 0);
  const Dense x = trial_vectors(a.columns);
  in.measure("factors", distance(reflected(stored, factors, r * x), a * x));
  const Dense y = trial_vectors(a.rows);
  in.measure("unitary",
             distance(reflected(stored, factors, reflected(stored, factors, y), true), y));
}

LapackInput make_reflectors(Random& random, const Lapack& call, LapackArguments& given) {
  const Precision precision = given.routine.precision;
  const bool as_rows = given.routine.operation == orglq;
  const Index length = as_rows ? given.n : call.a.rows();
  const Dense v = unit_triangle(any_matrix(random, precision, length, given.k), Uplo::lower);
  // Each turns its vector by some angle. With none, it is the identity.
  const Dense factors = Dense::from(given.k, 1, [&](Index j, Index) {
    const Index eighths = is_complex(precision) ? random.between(0, 7) : random.pick({0, 4, 4, 4});
    const Scalar turn = std::polar(1.0, std::numbers::pi * static_cast<double>(eighths) / 4);
    return (1.0 - (is_complex(precision) ? turn : turn.real())) / std::pow(v.length(j), 2);
  });
  LapackInput input{as_rows ? adjoint(v) : v, strictly(as_rows ? Uplo::upper : Uplo::lower),
                    any_matrix(random, precision, call.b.rows(), call.b.columns())};
  if (given.routine.operation == gemqrt) {
    input.block_triangles = block_triangles(v, factors, given.nb, NAN);
  } else {
    input.list = factors;
  }
  return input;
}

void inspect_q(Inspection& in) {
  const LapackArguments& given = in.arguments;
  const LapackInput& input = in.input;
  const Dense factors = Dense::from(given.k, 1, [&](Index j, Index) {
    return given.routine.operation == gemqrt ? input.block_triangles(j % given.nb, j)
                                             : input.list(j, 0);
  });
  if (takes(given.routine, LapackParameter::side)) {
    // C Q is the adjoint of Q^H C^H.
    const char trans = given.side == 'L' ? 'N' : 'C';
    const Dense c = as_read(input.b, trans);
    const Dense x = trial_vectors(c.columns);
    const bool by_adjoint = (given.trans != 'N') == (given.side == 'L');
    return in.measure("product", distance(as_read(in.output(in.call.b), trans) * x,
                                          reflected(input.a, factors, c * x, by_adjoint)));
  }
  const char trans = given.routine.operation == orglq ? 'C' : 'N';
  const Dense q = as_read(in.output(in.call.a), trans);
  const Dense x = trial_vectors(q.columns);
  in.measure("Q", distance(q * x, reflected(as_read(input.a, trans), factors,
                                            Dense::identity(q.rows, q.columns) * x)));
}

}  // namespace

const LapackFamily qr_factorisations{make_matrix, inspect_factorisation};
const LapackFamily orthogonal_factors{make_reflectors, inspect_q};

}  // namespace updraft::test
