#include "tests/support/fft_case.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace updraft::test {
namespace {

using Layout = FftRecipe::Layout;
using Siting = FftRecipe::Siting;
using Values = std::vector<Scalar>;

/// Transforms one axis of dense values, which has `read` entries before and `written` after.
/// Entries up to `length` that are not there mirror those that are.
Values sum_along(const Values& values, Index stride, Index length, Index read, Index written,
                 bool forward) {
  Values roots(length);
  const double step = (forward ? -2 : 2) * std::numbers::pi / static_cast<double>(length);
  for (Index j = 0; j < length; ++j) roots[j] = std::polar(1.0, step * static_cast<double>(j));
  Values sums(values.size() / read * written);
  for (Index i = 0; i < std::ssize(sums); ++i) {
    const Index frequency = i / stride % written;
    const Scalar* line = &values[i / stride / written * read * stride + i % stride];
    for (Index j = 0; j < length; ++j) {
      const Scalar term = j < read ? line[j * stride] : std::conj(line[(length - j) * stride]);
      sums[i] += term * roots[j * frequency % length];
    }
  }
  return sums;
}

/// A cosine or sine transform along one axis of dense values.
Values weigh_along(const Values& values, Index stride, Index length, R2rKind kind) {
  Values sums(values.size());
  std::vector<double> weights(length);
  for (Index k = 0; k < length; ++k) {
    for (Index j = 0; j < length; ++j) weights[j] = kind.weight(length, j, k);
    for (Index line = 0; line < std::ssize(values) / length; ++line) {
      const Index start = line / stride * stride * length + line % stride;
      for (Index j = 0; j < length; ++j)
        sums[start + k * stride] += weights[j] * values[start + j * stride];
    }
  }
  return sums;
}

/// Axis 0 is done while the rows are real: first for real input, and last for real output.
Values fourier_transform(Values values, const FftRecipe& recipe, bool forward, Index read,
                         Index written) {
  const auto sum_halved_axis = [&] {
    values = sum_along(values, 1, recipe.extents[0], read, written, forward);
  };
  if (!recipe.form.has_real_output()) sum_halved_axis();
  Index stride = std::min(read, written);
  for (int axis = 1; axis < recipe.rank; stride *= recipe.extents[axis++]) {
    const Index length = recipe.extents[axis];
    values = sum_along(values, stride, length, length, length, forward);
  }
  if (recipe.form.has_real_output()) sum_halved_axis();
  return values;
}

Values real_to_real_transform(Values values, const FftRecipe& recipe) {
  Index stride = 1;
  for (int axis = 0; axis < recipe.rank; stride *= recipe.extents[axis++])
    values = weigh_along(values, stride, recipe.extents[axis], recipe.kinds[axis]);
  return values;
}

}  // namespace

FftRecipe FftRecipe::any(Random& random, Index most_elements) {
  FftRecipe recipe{fft_forms[random.between(0, fft_forms.size() - 1)],
                   random.pick({Precision::c, Precision::z}),
                   static_cast<int>(random.between(1, Fft::max_rank)),
                   {},
                   random.pick({Siting::apart, Siting::apart, Siting::in_place, Siting::in_place,
                                Siting::transposed_in_place}),
                   random.pick({Layout::dense, Layout::embedded, Layout::any, Layout::any})};
  recipe.extents.resize(recipe.rank + random.pick({0, 0, 1, 1, 2, 4}));
  const double even = std::pow(static_cast<double>(most_elements),
                               1.0 / static_cast<double>(recipe.extents.size()));
  for (Index& extent : recipe.extents)
    extent = random.between(2, std::clamp<Index>(std::lround(even), 2, 300));
  if (recipe.rank > 1 && random.between(0, 7) == 0)
    recipe.extents[random.between(0, std::ssize(recipe.extents) - 1)] = 1;
  return recipe;
}

FftCase::FftCase(Random& random, const FftRecipe& recipe)
    : recipe(recipe),
      forward(recipe.form.operation != Operation::dft ? recipe.form.has_real_input()
                                                      : recipe.form.split || random.coin()),
      in_{recipe.extents, !recipe.form.has_real_input()},
      out_{recipe.extents, !recipe.form.has_real_output()} {
  for (Side* side : {&in_, &out_}) {
    side->split = side->is_complex && recipe.form.split;
    if (side->is_complex && recipe.form.is_halved()) side->extents[0] = side->extents[0] / 2 + 1;
  }
  memory_ = Array(real_of(recipe.precision), place_arrays(random));
  for (std::size_t axis = 0; axis < recipe.extents.size(); ++axis)
    dimensions.push_back({recipe.extents[axis], in_.strides[axis], out_.strides[axis]});
  if (recipe.form.is_real_to_real()) choose_kinds(random);
  for (const Index place : in_.places()) memory_.set(place, random.value(Precision::d));
  original_ = memory_;
  solve();
}

void FftCase::choose_kinds(Random& random) {
  std::vector<R2rKind>& kinds = recipe.kinds;
  while (std::ssize(kinds) < recipe.rank) {
    const R2rKind kind{random.coin(), static_cast<std::uint8_t>(random.between(1, 4))};
    if (recipe.extents[kinds.size()] >= kind.least_length()) kinds.push_back(kind);
  }
  for (int axis = 0; axis < recipe.rank; ++axis) dimensions[axis].kind = kinds[axis];
}

/// Real parts and imaginary parts in turn.
std::vector<Index> FftCase::Side::places() const {
  std::vector<Index> all{start};
  if (is_complex) all.push_back(start + imaginary);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Index inner = std::ssize(all);
    const Index stride = strides[axis] * (is_complex && !split ? 2 : 1);
    for (Index i = inner; i < inner * extents[axis]; ++i) all.push_back(all[i - inner] + stride);
  }
  return all;
}

void FftCase::lay_out(Random& random, Side& side, bool halved_axis_first, bool may_repeat) const {
  const bool transposed = recipe.siting == Siting::transposed_in_place;
  const Layout layout = transposed ? Layout::dense : recipe.layout;
  std::vector<std::size_t> order(side.extents.size());
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::any || transposed) {
    for (Index i = halved_axis_first ? 1 : 0, last = std::ssize(order) - 1; i < last; ++i)
      std::swap(order[i], order[random.between(i, last)]);
  } else if (layout == Layout::embedded && !halved_axis_first && random.coin()) {
    std::rotate(order.begin(), order.begin() + recipe.rank, order.end());
  }
  side.strides.resize(order.size());
  Index next = layout == Layout::dense ? 1 : random.pick<Index>({1, 1, 2});
  for (const std::size_t axis : order) {
    const bool is_free = layout == Layout::any && !(halved_axis_first && axis == 0);
    side.strides[axis] = is_free && random.between(0, 3) == 0 ? -next : next;
    if (is_free && may_repeat && std::ssize(order) > recipe.rank && axis == order.size() - 1)
      side.strides[axis] = random.pick<Index>({0, 1, next, next, -next});
    next *= side.extents[axis] + (layout == Layout::dense ? 0 : random.pick<Index>({0, 0, 1}));
  }
}

/// Puts the array after `free`, and returns the first place after it.
Index FftCase::set_aside(Random& random, Side& side, Index free) const {
  const auto reach = [&] {
    std::vector<Index> places = side.places();
    std::sort(places.begin(), places.end());
    return Range{places.front(), places.back() + 1 - places.front()};
  };
  if (side.split) {
    side.imaginary = 0;
    const bool interleaved = recipe.siting == Siting::apart && random.between(0, 3) == 0;
    for (Index& stride : side.strides) stride *= interleaved ? 2 : 1;
    // A real array in place needs up to twice the room of one half.
    const Index distance = interleaved ? 1 : 2 * (reach().count - 1 + guard_elements);
    side.imaginary = random.coin() ? distance : -distance;
  }
  side.start += round_up(free + guard_elements - reach().begin, 2);
  return reach().end();
}

/// Returns the size of the memory.
Index FftCase::place_arrays(Random& random) {
  Side& wide = in_.is_complex ? in_ : out_;
  Side& other = in_.is_complex ? out_ : in_;
  const bool apart = recipe.siting == Siting::apart;
  const bool padded = recipe.siting == Siting::in_place && recipe.form.is_halved();
  // FFTW may use the input of a c2r as scratch space.
  const bool may_repeat = apart && recipe.form.operation != Operation::dft_c2r;
  lay_out(random, wide, padded, may_repeat && &wide == &in_);
  lay_out(random, other, false, may_repeat && &other == &in_);
  if (padded && wide.split) {
    for (std::size_t axis = 1; axis < wide.strides.size(); ++axis) wide.strides[axis] *= 2;
  }
  Index free = set_aside(random, wide, 0);
  if (apart) return set_aside(random, other, free) + guard_elements;
  other.start = wide.start;
  other.imaginary = wide.imaginary;
  for (std::size_t axis = 0; recipe.siting == Siting::in_place && axis < wide.strides.size();
       ++axis)
    other.strides[axis] = wide.strides[axis] * (padded && !wide.split && axis > 0 ? 2 : 1);
  free = std::max(free, std::ranges::max(other.places()) + 1);
  return free + guard_elements;
}

void FftCase::solve() {
  const std::vector<Index> places = in_.places();
  Values values;
  for (auto place = places.begin(); place != places.end();) {
    const double real = memory_.get(*place++).real();
    values.emplace_back(real, in_.is_complex ? memory_.get(*place++).real() : 0);
  }
  values = recipe.form.is_real_to_real()
               ? real_to_real_transform(values, recipe)
               : fourier_transform(values, recipe, forward, in_.extents[0], out_.extents[0]);
  for (const Scalar value : values) {
    answers_.push_back(value.real());
    if (out_.is_complex) answers_.push_back(value.imag());
  }
}

FftArrays FftCase::arrays() const {
  FftArrays arrays{recipe.form};
  Address* next = arrays.addresses.data();
  const Index size = element_bytes(real_of(recipe.precision));
  for (const Side* side : {&in_, &out_}) {
    *next++ = memory_.address() + side->start * size;
    if (side->split) *next++ = memory_.address() + (side->start + side->imaginary) * size;
  }
  return arrays;
}

Fft FftCase::op() const {
  FftBuilder builder(recipe.precision);
  for (int axis = 0; axis < std::ssize(dimensions); ++axis)
    builder.add(dimensions[axis], axis < recipe.rank);
  return std::get<Fft>(builder.build(arrays(), forward));
}

bool FftCase::input_is_intact() const {
  return std::ranges::all_of(
      in_.places(), [&](Index place) { return memory_.get(place) == original_.get(place); });
}

bool FftCase::is_right(bool may_spoil_input) const {
  const double points = std::accumulate(
      recipe.extents.begin(), recipe.extents.begin() + recipe.rank, 1.0, std::multiplies<double>());
  const double tolerance = 3 * std::sqrt(points) * (is_double(recipe.precision) ? 1e-13 : 1e-5);
  Array rest = memory_;
  Array expected = original_;
  const auto leave_out = [&](Index place) {
    rest.set(place, 0);
    expected.set(place, 0);
  };
  auto answer = answers_.begin();
  for (const Index place : out_.places()) {
    if (!(std::abs(memory_.get(place) - *answer++) <= tolerance)) return false;
    leave_out(place);
  }
  if (may_spoil_input) std::ranges::for_each(in_.places(), leave_out);
  return rest.matches(expected);
}

void FftCase::take_answers_from(const FftCase& solved) {
  answers_.clear();
  for (const Index place : out_.places()) answers_.push_back(solved.memory_.get(place).real());
}

}  // namespace updraft::test
