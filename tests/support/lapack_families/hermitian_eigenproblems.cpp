// Hermitian eigenproblems, ordinary and generalised. The B of an ordinary one is the identity.

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

struct Pencil {
  Pencil(const Lapack& call, const LapackInput& input, Index form)
      : a(mirrored(input.a, call.uplo)),
        b(input.b.rows > 0 ? mirrored(input.b, call.uplo) : Dense::identity(a.rows, a.rows)),
        root(input.b.rows > 0 ? cholesky_factor(b) : b),
        values(eigenvalues(input.b.rows == 0 ? a
                           : form == 1       ? divided(root, adjoint(divided(root, a)))
                                             : adjoint(root) * a * root)) {}

  double value(Index i) const { return values(i, 0).real(); }
  Index count_up_to(double bound) const {
    return std::ranges::count_if(values.values, [&](Scalar w) { return w.real() <= bound; });
  }

  Dense a;
  Dense b;
  Dense root;
  Dense values;
};

/// Both ends lie well inside gaps of the spectrum, which may be the same one.
void choose_interval(Random& random, const Pencil& pencil, LapackArguments& given) {
  const double size = std::max(-pencil.value(0), pencil.value(given.n - 1));
  std::vector<std::pair<double, double>> gaps;
  for (Index i = 0; i <= given.n; ++i) {
    const double low = i > 0 ? pencil.value(i - 1) : -2 * size;
    const double high = i < given.n ? pencil.value(i) : 2 * size;
    if (high - low > size / 1000) gaps.emplace_back((2 * low + high) / 3, (low + 2 * high) / 3);
  }
  const Index first = random.between(0, std::ssize(gaps) - 1);
  given.vl = gaps[first].first;
  given.vu = gaps[random.between(first, std::ssize(gaps) - 1)].second;
}

LapackInput make(Random& random, const Lapack& call, LapackArguments& given) {
  const Precision precision = given.routine.precision;
  LapackInput input{indefinite_matrix(random, precision, given.n, true),
                    {call.uplo},
                    definite_matrix(random, precision, call.b.rows()),
                    {call.uplo}};
  if (given.range == 'V') choose_interval(random, {call, input, given.itype}, given);
  return input;
}

void inspect_vectors(Inspection& in, const Pencil& pencil, const Dense& values, const Dense& z) {
  const auto& [a, b, root, all] = pencil;
  const Index form = in.arguments.itype;
  const Dense x = trial_vectors(z.columns);
  const Dense zx = z * x;
  const Dense zwx = z * weighted(values, x);
  const Dense image = form == 1 ? a * zx : form == 2 ? a * (b * zx) : b * (a * zx);
  const double size = a.norm() * zx.norm() * (form == 1 ? 1 : b.length(0));
  in.measure("vectors", distance(image, form == 1 ? b * zwx : zwx, size));
  // In the third form it is the inverse of B in which the vectors are orthonormal.
  in.measure("orthonormal vectors", from_orthonormal(in.input.b.rows == 0 ? z
                                                     : form == 3          ? divided(root, z)
                                                                          : adjoint(root) * z));
}

void inspect(Inspection& in) {
  const LapackArguments& given = in.arguments;
  const Pencil pencil(in.call, in.input, given.itype);
  if (in.input.b.rows > 0) {
    in.measure("factor of B", distance(in.output(in.call.b, in.input.part_of_b),
                                       as_read(pencil.root, given.uplo == 'L' ? 'N' : 'C')));
  }
  Range wanted{0, given.n};
  if (given.range == 'I') wanted = {given.il - 1, given.iu - given.il + 1};
  if (given.range == 'V') {
    wanted.begin = pencil.count_up_to(given.vl);
    wanted.count = pencil.count_up_to(given.vu) - wanted.begin;
    in.require("count", in.integers(in.call.counts) == std::vector{wanted.count});
  }
  const Dense values = in.output(in.call.list.slice(0, {0, wanted.count}));
  in.measure("values",
             distance(values, block_of(pencil.values, wanted, {0, 1}), pencil.values.norm()));
  in.require("ascending",
             std::ranges::is_sorted(values.values, {}, [](Scalar w) { return w.real(); }));
  if (given.jobz == 'V')
    inspect_vectors(in, pencil, values, in.output(in.call.left.slice(1, {0, wanted.count})));
}

}  // namespace

const LapackFamily hermitian_eigenproblems{make, inspect};

}  // namespace updraft::test
