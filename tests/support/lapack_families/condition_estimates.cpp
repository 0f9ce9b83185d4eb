// Estimates of the condition, which are held to the inverse itself.

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

double one_norm(const Dense& a) {
  double norm = 0;
  for (Index j = 0; j < a.columns; ++j) {
    double sum = 0;
    for (Index i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    norm = std::max(norm, sum);
  }
  return norm;
}

Dense inverse_of(const Dense& t, Uplo uplo) {
  const Dense identity = Dense::from(t.rows, t.rows, [](Index i, Index j) { return i == j; });
  return uplo == Uplo::lower ? divided(t, identity) : adjoint(divided(adjoint(t), identity));
}

LapackInput make(Random& random, const Lapack& call, LapackArguments& given) {
  given.norm = takes(given.routine, LapackParameter::norm) ? random.pick({'1', 'O', 'I'}) : '1';
  given.anorm = takes(given.routine, LapackParameter::anorm) ? 7 : 1;
  return linear_systems.make(random, call, given);
}

void inspect(Inspection& in) {
  const Dense& a = in.input.a;
  const Uplo uplo = in.call.uplo == Uplo::lower ? Uplo::lower : Uplo::upper;
  const Dense t = in.arguments.diag == 'U' ? unit_triangle(a, uplo) : a.within({uplo});
  Dense inverse = inverse_of(t, uplo);
  const Operation operation = in.call.routine.operation;
  if (operation == Operation::gecon)
    inverse = inverse * inverse_of(unit_triangle(a, Uplo::lower), Uplo::lower);
  if (operation == Operation::pocon)
    inverse = uplo == Uplo::lower ? adjoint(inverse) * inverse : inverse * adjoint(inverse);
  const auto norm_of = [&](const Dense& any) {
    return one_norm(as_read(any, in.arguments.norm == 'I' ? 'C' : 'N'));
  };
  const double norm = operation == Operation::trcon ? norm_of(t) : in.arguments.anorm;
  const double ratio = in.output(in.call.list)(0, 0).real() * norm * norm_of(inverse);
  in.measure("never too pessimistic", 1 - ratio);
  in.require("near the condition", ratio < 2);
}

}  // namespace

const LapackFamily condition_estimates{make, inspect};

}  // namespace updraft::test
