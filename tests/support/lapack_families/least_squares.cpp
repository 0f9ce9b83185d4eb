// Least squares. The solution is the one X that has a residual orthogonal to the columns of A, and
// that lies in the span of A's rows.

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

using enum Operation;

LapackInput make(Random& random, const Lapack& call, LapackArguments& given) {
  const Precision precision = given.routine.precision;
  LapackInput input{
      .a = regular_matrix(random, precision, given.m, given.n),
      .b = any_matrix(random, precision, given.trans == 'N' ? given.m : given.n, given.nrhs)};
  if (given.routine.operation == gels) return input;
  // K is no argument of these routines, so it serves as the rank.
  const bool lacks_rank = given.k < call.order();
  given.rcond = lacks_rank ? 1e-3 : random.pick({-1.0, 0.0, 1e-3});
  if (lacks_rank) {
    input.a = (1 / static_cast<double>(given.m + given.n)) *
              regular_matrix(random, precision, given.m, given.k) *
              adjoint(regular_matrix(random, precision, given.n, given.k));
  }
  return input;
}

/// A holds the QR or the LQ factorisation.
void inspect_triangle(Inspection& in) {
  const char trans = in.arguments.m < in.arguments.n ? 'C' : 'N';
  const Dense a = as_read(in.input.a, trans);
  const Dense r = as_read(in.output(in.call.a), trans).within({Uplo::upper});
  const Dense x = trial_vectors(a.columns);
  in.measure("triangle", distance(adjoint(r) * (r * x), adjoint(a) * (a * x)));
}

/// A holds the right singular vectors as rows.
void inspect_vectors(Inspection& in, const Dense& values) {
  const Dense& a = in.input.a;
  const Dense v = adjoint(in.output(in.call.a.slice(0, {0, values.rows})));
  const Dense x = trial_vectors(values.rows);
  in.measure("orthonormal vectors", from_orthonormal(v));
  in.measure("vectors",
             distance(adjoint(a) * (a * (v * x)), v * weighted(values, weighted(values, x))));
}

/// A holds the T of A P = Q [T 0; 0 0] Z.
void inspect_complete_factorisation(Inspection& in, const Dense& values) {
  in.require("a permutation", is_ordering(in.integers(in.call.pivots)));
  const Dense t = corner(in.output(in.call.a), values.rows, values.rows).within({Uplo::upper});
  in.measure("triangle", distance(singular_values(t), values));
}

/// Of all but the solution. Returns the rank.
Index inspect_decomposition(Inspection& in) {
  const Operation operation = in.call.routine.operation;
  if (operation == gels) {
    inspect_triangle(in);
    return in.call.order();
  }
  const Dense values = singular_values(in.input.a);
  const double least = in.arguments.rcond * values(0, 0).real();
  const Index rank =
      std::ranges::count_if(values.values, [&](Scalar s) { return s.real() > least; });
  in.require("rank", in.integers(in.call.counts) == std::vector{rank});
  if (operation == gelsy) {
    inspect_complete_factorisation(in, corner(values, rank, 1));
  } else {
    in.measure("singular values", distance(in.output(in.call.list), values));
  }
  if (operation == gelss) inspect_vectors(in, values);
  return rank;
}

void inspect(Inspection& in) {
  const Index rank = inspect_decomposition(in);
  const Dense a = as_read(in.input.a, in.arguments.trans);
  const Dense& b = in.input.b;
  const Dense result = in.output(in.call.b);
  const Dense x = corner(result, a.columns, b.columns);
  const Dense residual = b - a * x;
  const double size = a.norm() * x.norm() + b.norm();
  in.measure("least residual", (adjoint(a) * residual).norm() / (a.norm() * size));
  if (rank < a.columns) {
    return in.measure("least length", outside_range(adjoint(a), rank, x).norm() / x.norm());
  }
  for (Index j = 0; j < b.columns; ++j)
    in.measure("rows below X", std::abs(result.length(j, rank) - residual.length(j)) / size);
}

}  // namespace

const LapackFamily least_squares{make, inspect};

}  // namespace updraft::test
