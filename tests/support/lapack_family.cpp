#include "tests/support/lapack_family.hpp"

#include <numeric>

namespace updraft::test {
namespace {

double any_part(Random& random) {
  return static_cast<double>(random.between(512, 3072)) / (random.coin() ? 1024 : -1024);
}

double heavy(Random& random, const Dense& a) {
  return static_cast<double>(std::max(a.rows, a.columns) * random.between(96, 192)) / 16;
}

std::vector<Index> shuffled(Random& random, Index count) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = 1; i < count; ++i) std::swap(order[i], order[random.between(0, i)]);
  return order;
}

}  // namespace

Dense Inspection::output(const View& view, const Triangle& part) {
  outputs.emplace_back(view, part);
  Dense values = Dense(view).within(part);
  require("finite output", std::isfinite(values.norm()));
  return values;
}

std::vector<Index> Inspection::integers(const View& view) {
  outputs.emplace_back(view, Triangle{});
  const Index* first = pointer_to<Index>(view.address);
  return {first, first + view.rows()};
}

void Inspection::measure(const char* name, double residual) {
  const double size = std::isnan(residual) ? INFINITY : residual;
  if (size > worst.size) worst = {name, size};
}

bool Inspection::require(const char* name, bool holds) {
  measure(name, holds ? 0 : INFINITY);
  return holds;
}

bool is_one_of(Routine routine, std::initializer_list<Operation> operations) {
  return std::ranges::count(operations, routine.operation) > 0;
}

bool is_given_factors(Routine routine) {
  using enum Operation;
  return is_one_of(routine, {getrs, getri, potrs, potri, sytrs, sytri, hetrs, hetri, trtrs, trtri,
                             gecon, pocon, trcon, orgqr, orglq, ormqr, gemqrt});
}

bool is_ordering(std::vector<Index> origins) {
  std::ranges::sort(origins);
  return origins.front() == 1 && origins.back() == std::ssize(origins) &&
         std::ranges::adjacent_find(origins) == origins.end();
}

Dense any_matrix(Random& random, Precision precision, Index rows, Index columns) {
  return Dense::from(rows, columns, [&](Index, Index) {
    return Scalar{any_part(random), is_complex(precision) ? any_part(random) : 0};
  });
}

Dense regular_matrix(Random& random, Precision precision, Index rows, Index columns) {
  Dense a = any_matrix(random, precision, rows, columns);
  // An LU factorisation needs the leading square of a wide matrix to be regular.
  const std::vector<Index> places = shuffled(random, rows);
  for (Index j = 0; j < std::min(rows, columns); ++j) a(places[j], j) = heavy(random, a);
  return a;
}

Dense definite_matrix(Random& random, Precision precision, Index order) {
  Dense a = any_matrix(random, precision, order, order);
  for (Index i = 0; i < order; ++i) a(i, i) = heavy(random, a);
  return mirrored(a, Uplo::lower);
}

Dense indefinite_matrix(Random& random, Precision precision, Index order, bool hermitian) {
  Dense a = any_matrix(random, precision, order, order);
  const std::vector<Index> places = shuffled(random, order);
  for (Index turn = 0; turn < order; ++turn) {
    const Index i = places[turn];
    if (turn + 1 < order && random.coin()) ++turn;
    Scalar& element = a(std::max(i, places[turn]), std::min(i, places[turn]));
    element.real(std::copysign(heavy(random, a), element.real()));
  }
  return mirrored(a, Uplo::lower, hermitian);
}

Dense multipliers(Random& random, Precision precision, Index order) {
  return (0.25 / static_cast<double>(order)) * any_matrix(random, precision, order, order);
}

}  // namespace updraft::test
