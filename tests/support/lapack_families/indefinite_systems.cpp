// Symmetric and Hermitian indefinite matrices: A = L D L^T, where L is a product of interchanges
// and eliminations, one for each block of D. The blocks of an upper half are taken from its end.

#include <optional>

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

using enum Operation;

bool is_hermitian(Routine routine) { return is_one_of(routine, {hetrf, hetrs, hesv, hetri}); }

struct PivotBlock {
  Range own;
  Range rest;   ///< The rows that it eliminates.
  Index inner;  ///< Its row that is next to those.
  Index other;  ///< The row that was interchanged with that.
};

/// The block of this order that follows `done` rows.
PivotBlock block_after(Index done, Index order, Index n, Uplo uplo) {
  const Index left = n - done - order;
  if (uplo == Uplo::upper) return {{left, order}, {0, left}, left, left};
  return {{done, order}, {done + order, left}, done + order - 1, done + order - 1};
}

void list_pivot(const PivotBlock& block, std::vector<Index>& pivots) {
  std::fill_n(pivots.begin() + block.own.begin, block.own.count,
              (block.own.count == 1 ? 1 : -1) * (block.other + 1));
}

/// In the order of elimination, unless the pivots make no sense.
std::optional<std::vector<PivotBlock>> blocks_of(const std::vector<Index>& pivots, Uplo uplo) {
  const Index n = std::ssize(pivots);
  std::vector<PivotBlock> blocks;
  for (Index done = 0; done < n; done += blocks.back().own.count) {
    const Index pivot = pivots[block_after(done, 1, n, uplo).inner];
    PivotBlock block = block_after(done, pivot < 0 ? 2 : 1, n, uplo);
    block.other = std::abs(pivot) - 1;
    const bool is_in_rest = block.other >= block.rest.begin && block.other < block.rest.end();
    if (block.rest.count < 0 || pivots[block.inner] != pivot ||
        (block.other != block.inner && !is_in_rest))
      return std::nullopt;
    blocks.push_back(block);
  }
  return blocks;
}

LapackInput make(Random& random, const Lapack& call, LapackArguments& given) {
  const Precision precision = given.routine.precision;
  const bool hermitian = is_hermitian(given.routine);
  LapackInput input{.part_of_a = {call.uplo},
                    .b = any_matrix(random, precision, call.b.rows(), call.b.columns())};
  if (!is_given_factors(given.routine)) {
    input.a = indefinite_matrix(random, precision, given.n, hermitian);
    return input;
  }
  input.a = multipliers(random, precision, given.n);
  input.pivots.resize(given.n);
  for (Index done = 0; done < given.n;) {
    const Index order = random.between(1, std::min<Index>(2, given.n - done));
    PivotBlock block = block_after(done, order, given.n, call.uplo);
    // Runs of equal pivots are the hardest to divide into blocks.
    const Index reach = random.coin() ? block.rest.count : random.between(0, block.rest.count);
    block.other += call.uplo == Uplo::lower ? reach : -reach;
    list_pivot(block, input.pivots);
    const Dense d = indefinite_matrix(random, precision, order, hermitian);
    for (Index j = 0; j < order; ++j) {
      for (Index i = 0; i < order; ++i)
        input.a(block.own.begin + i, block.own.begin + j) = d(i, j) / static_cast<double>(order);
    }
    done += order;
  }
  return input;
}

/// Adds Y to the rows of X that start at `top`.
void add(Dense& x, Index top, const Dense& y) {
  for (Index j = 0; j < y.columns; ++j) {
    for (Index i = 0; i < y.rows; ++i) x(top + i, j) += y(i, j);
  }
}

/// A X, for the A that the factors stand for.
Dense product_of(const Inspection& in, const Dense& stored, const std::vector<Index>& pivots,
                 Dense x) {
  const bool hermitian = is_hermitian(in.call.routine);
  const auto blocks = blocks_of(pivots, in.call.uplo);
  if (!blocks) return NAN * x;
  const Range all{0, x.columns};
  Dense y(x.rows, x.columns);
  for (const PivotBlock& block : *blocks) {
    x.swap_rows(block.inner, block.other);
    const Dense across = as_read(block_of(stored, block.rest, block.own), hermitian ? 'C' : 'T');
    add(x, block.own.begin, across * block_of(x, block.rest, all));
    const Dense d = mirrored(block_of(stored, block.own, block.own), in.call.uplo, hermitian);
    add(y, block.own.begin, d * block_of(x, block.own, all));
  }
  for (auto block = blocks->rbegin(); block != blocks->rend(); ++block) {
    add(y, block->rest.begin,
        block_of(stored, block->rest, block->own) * block_of(y, block->own, all));
    y.swap_rows(block->inner, block->other);
  }
  return y;
}

void inspect(Inspection& in) {
  const Routine routine = in.call.routine;
  const auto whole = [&](const Dense& half) {
    return mirrored(half, in.call.uplo, is_hermitian(routine));
  };
  const auto image_of = [&](const Dense& x) {
    return is_given_factors(routine) ? product_of(in, in.input.a, in.input.pivots, x)
                                     : whole(in.input.a) * x;
  };
  if (takes(routine, LapackParameter::nrhs))
    in.measure("solution", distance(image_of(in.output(in.call.b)), in.input.b));
  if (is_one_of(routine, {sytrs, hetrs})) return;

  const Dense x = trial_vectors(in.arguments.n);
  const Dense result = in.output(in.call.a, in.input.part_of_a);
  for (Index i = 0; is_hermitian(routine) && i < result.rows; ++i)
    in.require("real diagonal", result(i, i).imag() == 0);
  if (is_given_factors(routine))
    return in.measure("inverse", distance(whole(result) * image_of(x), x));
  in.measure("factors",
             distance(product_of(in, result, in.integers(in.call.pivots), x), image_of(x)));
}

double size_of(Scalar value) { return std::abs(value.real()) + std::abs(value.imag()); }

/// The row of the largest element off the diagonal in a column, among `rows`.
Index largest_in(const Dense& a, Index j, Range rows) {
  Index largest = j;
  for (Index i = rows.begin; i < rows.end(); ++i) {
    if (i != j && (largest == j || size_of(a(i, j)) > size_of(a(largest, j)))) largest = i;
  }
  return largest;
}

PivotBlock choose_pivot(const Dense& a, Index done, Uplo uplo) {
  const double alpha = (1 + std::sqrt(17.0)) / 8;
  PivotBlock block = block_after(done, 1, a.rows, uplo);
  const Range active{uplo == Uplo::lower ? done : 0, a.rows - done};
  const Index k = block.inner;
  const Index r = largest_in(a, k, active);
  const double colmax = size_of(a(r, k));
  const double rowmax = size_of(a(largest_in(a, r, active), r));
  if (size_of(a(k, k)) >= alpha * colmax * std::min(1.0, colmax / rowmax)) return block;
  if (size_of(a(r, r)) < alpha * rowmax) block = block_after(done, 2, a.rows, uplo);
  block.other = r;
  return block;
}

Dense inverse_of_block(const Dense& d) {
  if (d.rows == 1) return (1.0 / d(0, 0)) * Dense::identity(1, 1);
  return (1.0 / (d(0, 0) * d(1, 1) - d(0, 1) * d(1, 0))) *
         Dense::from(2, 2, [&](Index i, Index j) { return i == j ? d(1 - i, 1 - i) : -d(i, j); });
}

}  // namespace

std::vector<Index> bunch_kaufman_pivots(Dense a, Uplo uplo) {
  std::vector<Index> pivots(a.rows);
  const Range all{0, a.rows};
  for (Index done = 0; done < a.rows;) {
    const PivotBlock block = choose_pivot(a, done, uplo);
    list_pivot(block, pivots);
    a.swap_rows(block.inner, block.other);
    for (Index i = 0; i < a.rows; ++i) std::swap(a(i, block.inner), a(i, block.other));
    add(a, block.rest.begin,
        -1.0 * block_of(a, block.rest, block.own) *
            inverse_of_block(block_of(a, block.own, block.own)) * block_of(a, block.own, all));
    done += block.own.count;
  }
  return pivots;
}

const LapackFamily indefinite_systems{make, inspect};

}  // namespace updraft::test
