// The singular value decomposition, with the vectors of either side, both or neither.

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

LapackInput make(Random& random, const Lapack& /*call*/, LapackArguments& given) {
  return {regular_matrix(random, given.routine.precision, given.m, given.n)};
}

/// Of the right vectors of A. Returns those that have values.
Dense inspect_side(Inspection& in, const Dense& a, const Dense& values, const Dense& vectors) {
  Dense thin = corner(vectors, vectors.rows, values.rows);
  const Dense x = trial_vectors(values.rows);
  in.measure("orthonormal vectors", from_orthonormal(vectors));
  in.measure("vectors",
             distance(adjoint(a) * (a * (thin * x)), thin * weighted(values, weighted(values, x))));
  return thin;
}

void inspect(Inspection& in) {
  const Dense& a = in.input.a;
  const Dense values = in.output(in.call.list);
  in.measure("values", distance(values, singular_values(a)));
  in.require("descending to zero",
             values(values.rows - 1, 0).real() >= 0 &&
                 std::ranges::is_sorted(values.values, {}, [](Scalar s) { return -s.real(); }));
  const bool has_u = in.arguments.jobu != 'N';
  const bool has_v =
      takes(in.call.routine, LapackParameter::jobvt) ? in.arguments.jobvt != 'N' : has_u;
  const Dense u = has_u ? inspect_side(in, adjoint(a), values, in.output(in.call.left)) : values;
  const Dense v = has_v ? inspect_side(in, a, values, adjoint(in.output(in.call.right))) : values;
  const Dense x = trial_vectors(a.columns);
  if (has_u && has_v) in.measure("product", distance(u * weighted(values, adjoint(v) * x), a * x));
}

}  // namespace

const LapackFamily singular_value_decompositions{make, inspect};

}  // namespace updraft::test
