// LU, Cholesky and triangular matrices: their factors, solutions and inverses.

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

using enum Operation;

bool is_lu(Routine routine) { return is_one_of(routine, {getrf, getrs, gesv, getri}); }
bool is_triangular(Routine routine) { return is_one_of(routine, {trtrs, trtri}); }

LapackInput make(Random& random, const Lapack& call, LapackArguments& given) {
  const Precision precision = given.routine.precision;
  LapackInput input{.part_of_a = given.diag == 'U' ? strictly(call.uplo) : Triangle{call.uplo},
                    .b = any_matrix(random, precision, call.b.rows(), call.b.columns())};
  if (!is_given_factors(given.routine)) {
    input.a = is_lu(given.routine) ? regular_matrix(random, precision, given.m, given.n)
                                   : definite_matrix(random, precision, given.n);
    return input;
  }
  const bool is_root = is_one_of(given.routine, {potrs, potri, pocon});
  input.a = multipliers(random, precision, given.n);
  for (Index i = 0; i < given.n; ++i) {
    const Scalar element = 2.0 * any_matrix(random, precision, 1, 1)(0, 0);
    input.a(i, i) = is_root ? std::abs(element) : element;
    if (is_lu(given.routine)) input.pivots.push_back(random.between(i + 1, given.n));
  }
  return input;
}

/// A X, for the A that the factors stand for.
Dense product_of(const Inspection& in, const Dense& factors, const std::vector<Index>& pivots,
                 const Dense& x) {
  const Uplo uplo = in.call.uplo;
  if (is_triangular(in.call.routine))
    return (in.arguments.diag == 'U' ? unit_triangle(factors, uplo) : factors.within({uplo})) * x;
  if (!is_lu(in.call.routine)) {
    const Dense l = as_read(factors.within({uplo}), uplo == Uplo::lower ? 'N' : 'C');
    return l * (adjoint(l) * x);
  }
  const Index order = std::ssize(pivots);
  Dense product = unit_triangle(corner(factors, factors.rows, order), Uplo::lower) *
                  (corner(factors, order, factors.columns).within({Uplo::upper}) * x);
  for (Index i = order - 1; i >= 0; --i) product.swap_rows(i, pivots[i] - 1);
  return product;
}

/// A X, for the A that the input stands for.
Dense image_of(const Inspection& in, const Dense& x) {
  const Dense& a = in.input.a;
  if (is_given_factors(in.call.routine)) return product_of(in, a, in.input.pivots, x);
  return (is_lu(in.call.routine) ? a : mirrored(a, in.call.uplo)) * x;
}

void inspect_factors(Inspection& in, const Dense& x) {
  const std::vector<Index> pivots = in.integers(in.call.pivots);
  for (Index i = 0; i < std::ssize(pivots); ++i) {
    if (!in.require("pivots in range", pivots[i] > i && pivots[i] <= in.arguments.m)) return;
  }
  const Dense factors = in.output(in.call.a, in.input.part_of_a);
  in.measure("factors", distance(product_of(in, factors, pivots, x), image_of(in, x)));
}

void inspect_solution(Inspection& in, const Dense& x) {
  const Dense solution = in.output(in.call.b);
  const Dense& b = in.input.b;
  const char trans = in.arguments.trans;
  // A transposed equation is transposed back.
  in.measure("solution", trans == 'N' ? distance(image_of(in, solution), b)
                                      : distance(as_read(solution, trans) * image_of(in, x),
                                                 as_read(b, trans) * x, b.norm() * x.length(0)));
}

void inspect_inverse(Inspection& in, const Dense& x) {
  Dense inverse = in.output(in.call.a, in.input.part_of_a);
  if (in.call.routine.operation == potri) inverse = mirrored(inverse, in.call.uplo);
  if (in.arguments.diag == 'U') inverse = unit_triangle(inverse, in.call.uplo);
  in.measure("inverse", distance(inverse * image_of(in, x), x));
}

void inspect(Inspection& in) {
  const Routine routine = in.call.routine;
  const Dense x = trial_vectors(in.arguments.n);
  if (!is_given_factors(routine)) inspect_factors(in, x);
  if (takes(routine, LapackParameter::nrhs)) inspect_solution(in, x);
  if (is_one_of(routine, {getri, potri, trtri})) inspect_inverse(in, x);
}

}  // namespace

const LapackFamily linear_systems{make, inspect};

}  // namespace updraft::test
