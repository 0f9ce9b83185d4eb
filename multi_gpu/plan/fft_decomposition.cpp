#include "multi_gpu/plan/fft_decomposition.hpp"

#include <algorithm>
#include <cmath>

#include "multi_gpu/plan/schedule.hpp"

namespace updraft {
namespace {

Samples sliced(Samples samples, int axis, Range range) {
  samples.view = samples.view.slice(axis, range);
  return samples;
}

Samples with_axes_first(Samples samples, int begin, int end) {
  auto& axes = samples.view.axes;
  std::rotate(axes.begin(), axes.begin() + begin, axes.begin() + end);
  return samples;
}

Samples transposed(const Samples& samples) { return with_axes_first(samples, 1, 2); }

/// Axis 0 as a column-major matrix.
Samples as_matrix(Samples samples, Index rows, Index columns) {
  auto& axes = samples.view.axes;
  std::shift_right(axes.begin(), axes.end(), 1);
  ++samples.view.rank;
  axes[0] = {rows, axes[1].stride};
  axes[1] = {columns, rows * axes[0].stride};
  return samples;
}

/// Of a matrix's first column, without that axis.
Samples first_column(Samples samples) {
  auto& axes = samples.view.axes;
  std::shift_left(axes.begin() + 1, axes.end(), 1);
  axes[--samples.view.rank] = {};
  return samples;
}

Samples real_parts(Samples interleaved) {
  interleaved.view.precision = real_of(interleaved.view.precision);
  for (Axis& axis : interleaved.view.axes) axis.stride *= 2;
  return interleaved;
}

/// What the axes from `begin` to `end` undergo.
std::optional<Fft::R2r> r2r_of_axes(const Fft& fft, int begin, int end) {
  if (!fft.r2r) return std::nullopt;
  Fft::R2r part;
  std::copy_n(fft.r2r->kinds.begin() + begin, end - begin, part.kinds.begin());
  return part;
}

void widen(Fft& fft, Precision precision) {
  if (precision == fft.in.view.precision) return;
  fft.extension = Fft::Extension{.precision = precision};
  for (int axis = 0; axis < fft.rank; ++axis)
    fft.extension->extents[axis] = fft.in.view.axes[axis].extent;
}

/// Each pass takes the axes from one of `edges` to the next. Axis 0 is done while its rows are
/// real: first for real input, and last for real output.
Division by_axes(const Fft& fft, const std::vector<int>& edges, Via via) {
  const bool real_output = fft.operation() == Operation::dft_c2r;
  View scratch = (real_output ? fft.in : fft.out).packed_at(0);
  if (real_output) scratch.precision = complex_of(scratch.precision);
  const Samples between = via == Via::output ? fft.out : Samples{scratch.packed_at(scratch_base)};
  Division division{{}, via == Via::scratch ? between.view.bytes() : 0};
  const std::size_t count = edges.size() - 1;
  for (std::size_t turn = 0; turn < count; ++turn) {
    const std::size_t group = real_output ? count - 1 - turn : turn;
    const int begin = edges[group];
    const int end = edges[group + 1];
    Fft pass{end - begin, fft.forward, with_axes_first(turn == 0 ? fft.in : between, begin, end),
             with_axes_first(turn + 1 == count ? fft.out : between, begin, end),
             r2r_of_axes(fft, begin, end)};
    if (fft.extension) {
      const Precision precision = fft.extension->precision;
      widen(pass, turn == 0 || fft.r2r ? precision : complex_of(precision));
    }
    division.phases.push_back({{pass}});
  }
  return division;
}

/// A length n = p q, with samples j = a + p b and frequencies k = c + q d. Transforms of length q
/// lead from b to c, entry (c, a) is multiplied by the twiddle factor of c a, and transforms of
/// length p lead from a to d.
class Factored {
 public:
  Factored(const Fft& fft, Index p, Index q, Via via)
      : fft_(fft),
        p_(p),
        q_(q),
        by_b_(transposed(as_matrix(fft.out.is_complex() ? fft.in : fft.out, p, q))),
        spectrum_(as_matrix(fft.out.is_complex() ? fft.out : fft.in, q, p)),
        by_c_(spectrum_) {
    if (fft.is_real()) by_c_ = sliced(by_c_, 0, {0, q / 2 + 1});
    if (via == Via::scratch) by_c_ = {by_c_.packed_at(scratch_base)};
  }

  Division divide() const {
    const Index scratch_bytes = is_in_scratch(by_c_.view) ? by_c_.view.bytes() : 0;
    if (!fft_.out.is_complex()) {
      // Column q/2 mirrors itself, which does an input no harm.
      return {{{column_zero(), folded({1, q_ / 2}, true)}, {{{1, false, by_c_, by_b_}}}},
              scratch_bytes};
    }
    const Phase first{{{1, fft_.forward, by_b_, by_c_}, p_ * q_}};
    if (!fft_.is_real()) {
      return {{first, {{{1, fft_.forward, transposed(by_c_), transposed(spectrum_)}}}},
              scratch_bytes};
    }
    Phase second{column_zero()};
    if (q_ > 2) second.push_back(folded({1, (q_ - 1) / 2}, true));
    if (q_ % 2 == 0) second.push_back(folded({q_ / 2, 1}, false));
    return {{first, second}, scratch_bytes};
  }

 private:
  /// At c = 0 the twiddle factors are 1, so that what is left is a real transform.
  Pass column_zero() const {
    const Samples reals = real_parts(first_column(transposed(by_c_)));
    const Samples half = sliced(first_column(transposed(spectrum_)), 0, {0, p_ / 2 + 1});
    return {fft_.forward ? Fft{1, true, reals, half} : Fft{1, false, half, reals}};
  }

  /// Frequency (c, d) is stored if d < p/2, and is otherwise the conjugate of (q - c, p - 1 - d).
  Pass folded(Range columns, bool has_rest) const {
    const Samples between = sliced(transposed(by_c_), 1, columns);
    const Samples lines = sliced(transposed(spectrum_), 1, columns);
    const Index stored = divide_up(p_, 2);
    Fold fold{sliced(lines, 0, {0, stored})};
    if (has_rest) {
      Samples rest = sliced(transposed(spectrum_), 0, {p_ - 1 - stored, p_ - stored});
      rest = sliced(rest, 1, {q_ - columns.begin, columns.count});
      for (const int axis : {0, 1}) rest.view.axes[axis].stride *= -1;
      fold.rest = rest;
    }
    if (fft_.forward) return {{1, true, between, lines}, 0, 0, fold};
    return {{1, false, lines, between}, p_ * q_, columns.begin, fold};
  }

  Fft fft_;
  Index p_;
  Index q_;
  Samples by_b_;      // The samples, with axes (b, a).
  Samples spectrum_;  // The whole spectrum, with axes (c, d), even if only half of it exists.
  Samples by_c_;      // Between the passes, with axes (c, a).
};

/// For a composite length.
Division by_factors(const Fft& fft, Via via) {
  const Index n = fft.points();
  auto p = static_cast<Index>(std::sqrt(static_cast<double>(n)));
  while (n % p != 0) --p;
  // An even p puts frequency n/2, whose imaginary part does not count, in column zero.
  if (n % 2 == 0 && p % 2 != 0) p = n / p;
  return Factored(fft, p, n / p, via).divide();
}

bool is_composite(Index n) {
  for (Index factor = 2; factor * factor <= n; ++factor) {
    if (n % factor == 0) return true;
  }
  return false;
}

}  // namespace

// For rank 1, the matrix takes one more axis, and a split array's two halves another.
bool can_be_divided(const Fft& fft) {
  if (fft.extended_input().elements() > fft.in.view.elements()) return false;
  if (fft.rank > 1) return true;
  return !fft.r2r && !fft.extension && !fft.is_conjugated() &&
         fft.in.view.rank + 2 <= View::max_rank && is_composite(fft.points());
}

std::vector<Division> divisions_of(const Fft& fft, Via via) {
  const bool output_has_room =
      fft.rank == 1 ? !fft.is_real() : fft.operation() != Operation::dft_c2r;
  if (!can_be_divided(fft) || (via == Via::output && !output_has_room)) return {};
  std::vector<Division> divisions;
  if (fft.rank == 1) divisions = {by_factors(fft, via)};
  if (fft.rank == 2) divisions = {by_axes(fft, {0, 1, 2}, via)};
  if (fft.rank == 3) divisions = {by_axes(fft, {0, 2, 3}, via), by_axes(fft, {0, 1, 2, 3}, via)};
  for (Division& division : divisions) {
    for (Pass& last : division.phases.back()) {
      last.fft.scale = fft.scale;
      last.fft.must_be_finite = fft.must_be_finite;
    }
  }
  return divisions;
}

}  // namespace updraft
