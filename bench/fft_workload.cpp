#include "bench/fft_workload.hpp"

#include <fftw3.h>

#include <numbers>

#include "core/fftw_codes.hpp"

namespace updraft::bench {
namespace {

/// Where one array of a case keeps its values, in reals. A row runs along the fastest axis.
struct Layout {
  Layout(const Case& shape, bool is_complex, Index length)
      : length(length), width(is_complex && !shape.has("split") ? 2 : 1) {
    const bool padded = !is_complex && shape.has("in_place") && !r2r_kind_of(shape);
    row = padded ? 2 * (length / 2 + 1) : length;
    const Index one = shape.points() / shape.extents().back() * row;
    stride = shape.has("columns") ? shape.batch() : 1;
    distance = shape.has("columns") ? 1 : one;
    reals = one * shape.batch() * (is_complex ? 2 : 1);
    if (is_complex) imaginary = width == 2 ? 1 : reals / 2;
  }

  Index place(Index transform, Index line, Index entry) const {
    return width * (transform * distance + (line * row + entry) * stride);
  }

  template <class Real>
  Scalar at(const std::vector<Real>& values, Index place) const {
    return {values[place], imaginary > 0 ? values[place + imaginary] : 0};
  }

  Index length;
  Index width;
  Index row = 0;
  Index stride = 0;
  Index distance = 0;
  Index reals = 0;
  Index imaginary = 0;
};

/// What the inputs along an axis are multiplied by in one output.
std::vector<Scalar> weights_in(const Case& shape, Index length, Index frequency) {
  const std::optional<R2rKind> kind = r2r_kind_of(shape);
  const int sign = shape.has_real_output() ? 1 : -1;
  std::vector<Scalar> all(length);
  for (Index j = 0; j < length; ++j) {
    const auto steps = static_cast<double>(sign * (j * frequency % length));
    all[j] = kind ? kind->weight(length, j, frequency)
                  : std::polar(1.0, 2 * std::numbers::pi * steps / static_cast<double>(length));
  }
  return all;
}

/// One output of the last transform, summed out an axis at a time from the fastest.
template <class Real>
Scalar output_at(const Case& shape, const std::vector<Real>& in, const Layout& layout, Index line,
                 Index entry) {
  const std::vector<int> extents = shape.extents();
  std::vector<Scalar> partial(shape.points() / extents.back());
  std::vector<Scalar> weights = weights_in(shape, extents.back(), entry);
  for (Index i = 0; i < std::ssize(partial); ++i) {
    for (Index j = 0; j < layout.length; ++j)
      partial[i] += weights[j] * layout.at(in, layout.place(shape.batch() - 1, i, j));
  }
  for (auto axis = extents.rbegin() + 1; axis != extents.rend(); line /= *axis++) {
    weights = weights_in(shape, *axis, line % *axis);
    std::vector<Scalar> sums(partial.size() / *axis);
    for (Index i = 0; i < std::ssize(partial); ++i)
      sums[i / *axis] += weights[i % *axis] * partial[i];
    partial = sums;
  }
  return shape.has_real_output() ? 2 * partial[0].real() : partial[0];
}

/// Of two like things, the one for single precision or the one for double.
template <class Real, class Single, class Double>
auto for_precision(Single single, Double wide) {
  return std::get < std::is_same_v<Real, double> ? 1 : 0 > (std::pair(single, wide));
}

#define UPDRAFT_FFTW(name) for_precision<Real>(fftwf_##name, fftw_##name)

/// cuFFTW has no split arrays, and only part of the guru interface.
template <class Real>
auto plan_for(const Case& shape, Real* in, const Layout& from, Real* out, const Layout& to,
              unsigned flags) {
  const std::vector<int> n = shape.extents();
  const int rank = static_cast<int>(n.size());
  if (shape.has("split")) {
    std::vector<fftw_iodim64> axes(rank);
    for (Index axis = rank - 1, stride = from.stride; axis >= 0; stride *= n[axis--])
      axes[axis] = {n[axis], stride, stride};
    const fftw_iodim64 loop{shape.batch(), from.distance, to.distance};
    return UPDRAFT_FFTW(plan_guru64_split_dft)(rank, axes.data(), 1, &loop, in, in + from.imaginary,
                                               out, out + to.imaginary, flags);
  }
  const auto many = [&](auto planner, auto* source, auto* target, auto... rest) {
    const auto embedding = [&](const Layout& layout) {
      std::vector<int> extents = n;
      extents.back() = static_cast<int>(layout.row);
      return extents;
    };
    return planner(rank, n.data(), shape.batch(), source, embedding(from).data(), from.stride,
                   from.distance, target, embedding(to).data(), to.stride, to.distance, rest...);
  };
  if (const std::optional<R2rKind> kind = r2r_kind_of(shape)) {
    const std::vector kinds(rank, static_cast<fftw_r2r_kind>(fftw_code_of(*kind)));
    return many(UPDRAFT_FFTW(plan_many_r2r), in, out, kinds.data(), flags);
  }
  const auto complex = [](Real* values) { return reinterpret_cast<Real(*)[2]>(values); };
  if (shape.has_real_input()) return many(UPDRAFT_FFTW(plan_many_dft_r2c), in, complex(out), flags);
  if (shape.has_real_output())
    return many(UPDRAFT_FFTW(plan_many_dft_c2r), complex(in), out, flags);
  return many(UPDRAFT_FFTW(plan_many_dft), complex(in), complex(out), FFTW_FORWARD, flags);
}

template <class Real>
double time_in_precision(const Case& shape, bool measure) {
  const Index length = shape.extents().back();
  const Index lines = shape.points() / length;
  const bool is_r2r = r2r_kind_of(shape).has_value();
  const Layout from(shape, !is_r2r && !shape.has_real_input(),
                    shape.has_real_output() ? length / 2 + 1 : length);
  const Layout to(shape, !is_r2r && !shape.has_real_output(),
                  shape.has_real_input() ? length / 2 + 1 : length);
  auto values = noise<Real>(from.reals);
  // With nothing where it would have to mirror itself, any half-spectrum is Hermitian.
  for (Index i = 0; shape.has_real_output() && i < lines * shape.batch(); ++i) {
    for (const Index entry : {Index{0}, length / 2})
      std::fill_n(&values[from.place(i / lines, i % lines, entry)], 2, 0);
  }
  std::vector<Real> in(from.reals);
  std::vector<Real> separate(shape.has("in_place") ? 0 : to.reals);
  std::vector<Real>& out = shape.has("in_place") ? in : separate;
  auto* plan =
      plan_for(shape, in.data(), from, out.data(), to, measure ? FFTW_MEASURE : FFTW_ESTIMATE);
  require(plan != nullptr, "planning");
  const double seconds = median_seconds([&] { in = values; }, [&] { UPDRAFT_FFTW(execute)(plan); });
  UPDRAFT_FFTW(destroy_plan)(plan);
  const Index line = lines * 5 / 7;
  const Index entry = to.length * 3 / 7;
  const Scalar error = output_at(shape, values, from, line, entry) -
                       to.at(out, to.place(shape.batch() - 1, line, entry));
  require(std::abs(error) < (is_double(shape.precision) ? 1e-11 : 1e-4) * std::sqrt(shape.points()),
          "an output of the transform");
  return seconds;
}

}  // namespace

double time_transform(const Case& shape, bool measure) {
  return is_double(shape.precision) ? time_in_precision<double>(shape, measure)
                                    : time_in_precision<float>(shape, measure);
}

}  // namespace updraft::bench
