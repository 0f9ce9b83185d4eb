#include "tests/support/lapack_case.hpp"

#include <cstring>
#include <stdexcept>

#include "core/imagined.hpp"

namespace updraft::test {
namespace {

using enum Operation;
using Parameter = LapackParameter;

const LapackFamily& family_of(Routine routine) {
  if (is_one_of(routine, {getrf, getrs, gesv, getri, potrf, potrs, posv, potri, trtrs, trtri}))
    return linear_systems;
  if (is_one_of(routine, {gecon, pocon, trcon})) return condition_estimates;
  if (is_one_of(routine, {sytrf, sytrs, sysv, sytri, hetrf, hetrs, hesv, hetri}))
    return indefinite_systems;
  if (is_one_of(routine, {geqrf, geqrt, geqp3, gelqf})) return qr_factorisations;
  if (is_one_of(routine, {orgqr, orglq, ormqr, gemqrt})) return orthogonal_factors;
  if (is_one_of(routine, {gels, gelsd, gelss, gelsy})) return least_squares;
  if (routine.belongs_to_r()) return linpack_qr;
  if (takes(routine, Parameter::jobz)) return hermitian_eigenproblems;
  if (takes(routine, Parameter::jobu)) return singular_value_decompositions;
  if (takes(routine, Parameter::jobvl)) return general_eigenproblems;
  throw std::logic_error("No family of cases has " + name_of(routine));
}

LapackArguments any_arguments(Random& random, Routine routine, Index m, Index n) {
  if (!takes(routine, Parameter::m)) m = n;
  if (routine.operation == (m < n ? orgqr : orglq)) std::swap(m, n);
  LapackArguments made{.routine = routine, .m = m, .n = n};
  made.jobz = random.pick({'N', 'V', 'V'});
  made.jobu = random.pick({'A', 'S', 'O', 'N'});
  made.jobvt = random.pick({'A', 'S', made.jobu == 'O' ? 'S' : 'O', 'N'});
  made.jobvl = random.pick({'N', 'V'});
  made.jobvr = random.pick({'N', 'V', 'V'});
  made.side = random.pick({'L', 'R'});
  made.uplo = random.pick({'U', 'L'});
  const char of_adjoint = is_complex(routine.precision) ? 'C' : 'T';
  if (takes(routine, Parameter::trans))
    made.trans = takes(routine, Parameter::m) ? random.pick({'N', of_adjoint})
                                              : random.pick({'N', 'T', 'C'});
  // A unit triangle of order 1 has no elements.
  if (takes(routine, Parameter::diag) && n > 1) made.diag = random.pick({'N', 'U'});
  if (takes(routine, Parameter::itype)) made.itype = random.between(1, 3);
  if (takes(routine, Parameter::range)) made.range = random.pick({'A', 'I', 'V'});
  const Index most_reflectors = !takes(routine, Parameter::side) ? std::min(m, n)
                                : made.side == 'L'               ? m
                                                                 : n;
  made.k = random.coin() ? most_reflectors : random.between(1, most_reflectors);
  made.nb = random.between(1, made.k);
  made.nrhs = random.between(1, 5);
  made.vu = 1;
  made.il = random.between(1, n);
  made.iu = random.between(made.il, n);
  return made;
}

void pad(Random& random, LapackArguments& given) {
  const Index longer = std::max(given.m, given.n);
  const Index rows = takes(given.routine, Parameter::side) ? longer : given.m;
  const auto padded = [&](Index least) { return least + random.between(0, 2); };
  for (MatrixArgument* matrix : {&given.a, &given.left}) matrix->ld = padded(rows);
  for (MatrixArgument& extra : given.extras) extra.ld = padded(rows);
  given.b.ld = padded(longer);
  given.right.ld = padded(given.n);
}

template <class AddressOf>
Lapack placed(LapackArguments given, AddressOf address_of_slot) {
  int slot = 0;
  for (Address* address : {&given.a.address, &given.b.address, &given.list, &given.pivots,
                           &given.left.address, &given.right.address, &given.extras[0].address,
                           &given.extras[1].address, &given.extras[2].address, &given.counts})
    *address = address_of_slot(slot++);
  return std::get<Lapack>(describe(given));
}

void copy_part(const View& view, const Triangle& part, Array& to) {
  for (Index j = 0; j < view.columns(); ++j) {
    const Range rows = part.rows_in({j, 1}, view.rows());
    const Address start = view.block(rows, {j, 1}).address;
    std::memcpy(pointer_to(to.address() + (start - view.address)), pointer_to(start),
                rows.count * element_bytes(view.precision));
  }
}

bool have_same_bits(const Array& a, const Array& b) {
  return std::memcmp(pointer_to(a.address()), pointer_to(b.address()), a.bytes()) == 0;
}

}  // namespace

LapackCase::LapackCase(Random& random, Routine routine, Index m, Index n, const Choose& choose)
    : arguments(any_arguments(random, routine, m, n)) {
  if (choose) choose(arguments);
  pad(random, arguments);
  allocate();
  change_input(
      [&](LapackInput& made) { made = family_of(routine).make(random, call(), arguments); });
}

void LapackCase::allocate() {
  LapackArguments largest = arguments;
  if (largest.range == 'V') largest.range = 'A';
  arrays_.fill(Array(Precision::z, guard_elements));
  placed(largest, [](int slot) {
    return imagined_address(slot + 1);
  }).for_each_array([&](const View& view) {
    arrays_[view.address / imagined_address(1) - 1] =
        Array(view.precision, view.ld() * view.columns() + guard_elements);
  });
}

Lapack LapackCase::call() const {
  return placed(arguments, [&](int slot) { return arrays_[slot].address(); });
}

void LapackCase::store_input() {
  const Lapack given = call();
  input_.a.store(given.a, input_.part_of_a);
  input_.b.store(given.b, input_.part_of_b);
  input_.list.store(given.list);
  input_.block_triangles.store(given.extras[0]);
  std::ranges::copy(input_.pivots, pointer_to<Index>(given.pivots.address));
}

void LapackCase::change_input(const std::function<void(LapackInput&)>& change) {
  change(input_);
  with_element_type(arguments.routine.precision, [&]<class T>(T) {
    for (Dense* matrix : {&input_.a, &input_.b, &input_.list}) {
      for (Scalar& value : matrix->values) value = Scalar(narrow<T>(value));
    }
  });
  store_input();
  before_ = arrays_;
}

void LapackCase::change_matrix(const std::function<void(Dense&)>& change) {
  change_input([&](LapackInput& input) { change(input.a); });
}

bool LapackCase::wrote_only(const Inspection& inspection) const {
  for (int slot = 0; slot < slots; ++slot) {
    Array expected = before_[slot];
    for (const auto& [view, part] : inspection.outputs) {
      if (view.address == arrays_[slot].address()) copy_part(view, part, expected);
    }
    if (!have_same_bits(expected, arrays_[slot])) return false;
  }
  return true;
}

Residual LapackCase::worst_residual() const {
  const Lapack done = call();
  Inspection inspection{arguments, done, input_};
  family_of(arguments.routine).inspect(inspection);
  inspection.require("nothing else written", wrote_only(inspection));
  const double epsilon = is_double(arguments.routine.precision) ? 0x1p-52 : 0x1p-23;
  inspection.worst.size /= epsilon * static_cast<double>(std::max(arguments.m, arguments.n));
  return inspection.worst;
}

bool LapackCase::is_intact(bool and_outputs) const {
  if (and_outputs) return std::ranges::equal(before_, arrays_, have_same_bits);
  LapackCase restored = *this;
  restored.store_input();
  return std::ranges::equal(restored.arrays_, arrays_, have_same_bits);
}

}  // namespace updraft::test
