#include "tests/support/cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

namespace updraft::test {
namespace {

using Dimension = FftCase::Dimension;

/// Sets one stride of every dimension, and returns the length of the array.
Index lay_out(Random& random, std::vector<Dimension>& dimensions, Index Dimension::*stride,
              bool dense) {
  std::vector<std::size_t> order(dimensions.size());
  std::iota(order.begin(), order.end(), 0);
  if (!dense)
    std::rotate(order.begin(), order.begin() + random.between(0, std::ssize(order) - 1),
                order.end());
  Index next = dense ? 1 : random.pick<Index>({1, 1, 2});
  for (const std::size_t axis : order) {
    dimensions[axis].*stride = next;
    next = next * dimensions[axis].extent + (dense ? 0 : random.pick<Index>({0, 0, 3}));
  }
  return next + guard_elements;
}

Index position(const std::vector<Dimension>& dimensions, Index Dimension::*stride,
               Index dense_index) {
  Index at = 0;
  for (const Dimension& dimension : dimensions) {
    at += dense_index % dimension.extent * (dimension.*stride);
    dense_index /= dimension.extent;
  }
  return at;
}

std::vector<Scalar> sum_along(const std::vector<Scalar>& values, Index length, Index stride,
                              bool forward) {
  std::vector<Scalar> roots(length);
  const double step = (forward ? -2 : 2) * std::numbers::pi / static_cast<double>(length);
  for (Index j = 0; j < length; ++j) roots[j] = std::polar(1.0, step * static_cast<double>(j));
  std::vector<Scalar> sums(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index frequency = i / stride % length;
    for (Index j = 0; j < length; ++j) {
      sums[i] += values[i + (j - frequency) * stride] * roots[j * frequency % length];
    }
  }
  return sums;
}

}  // namespace

Scalar Random::value(Precision precision) {
  const auto real = static_cast<double>(between(-3, 3));
  return {real, is_complex(precision) ? static_cast<double>(between(-3, 3)) : 0};
}

Array::Array(Precision precision, Index size)
    : precision_(precision), bytes_(size * element_bytes(precision), std::byte{0xff}) {
  // A signalling NaN with a payload, which neither arithmetic nor a device's junk reproduces.
  const int width = is_double(precision) ? 8 : 4;
  for (std::size_t end = width; end <= bytes_.size(); end += width) {
    bytes_[end - 2] = is_double(precision) ? std::byte{0xf5} : std::byte{0xa5};
  }
}

Scalar Array::get(Index index) const {
  return with_element_type(precision_,
                           [&]<class T>(T) { return Scalar(pointer_to<T>(address())[index]); });
}

void Array::set(Index index, Scalar value) {
  with_element_type(precision_,
                    [&]<class T>(T) { static_cast<T*>(data())[index] = narrow<T>(value); });
}

bool Array::matches(const Array& expected, double tolerance) const {
  const Index width = element_bytes(precision_);
  for (Index i = 0; i < size(); ++i) {
    const bool same_bits = std::memcmp(&bytes_[i * width], &expected.bytes_[i * width], width) == 0;
    if (!same_bits && !(std::abs(get(i) - expected.get(i)) <= tolerance)) return false;
  }
  return true;
}

FftCase::FftCase(Random& random, Precision precision, int rank, const std::vector<Index>& extents,
                 bool in_place, bool dense)
    : precision(precision), rank(rank), in_place(in_place), forward(random.coin()) {
  Index elements = 1;
  for (const Index extent : extents) {
    dimensions.push_back({extent});
    elements *= extent;
  }
  in = Array(precision, lay_out(random, dimensions, &Dimension::in_stride, dense));
  if (in_place) {
    for (Dimension& dimension : dimensions) dimension.out_stride = dimension.in_stride;
  } else {
    out = Array(precision, lay_out(random, dimensions, &Dimension::out_stride, dense));
  }
  expected = output();
  std::vector<Scalar> values(elements);
  for (Index i = 0; i < elements; ++i) {
    values[i] = random.value(precision);
    in.set(position(dimensions, &Dimension::in_stride, i), values[i]);
  }
  original = in;
  for (Index axis = 0, stride = 1; axis < rank; stride *= extents[axis++]) {
    values = sum_along(values, extents[axis], stride, forward);
  }
  for (Index i = 0; i < elements; ++i)
    expected.set(position(dimensions, &Dimension::out_stride, i), values[i]);
}

FftCase FftCase::any(Random& random, Index most_elements) {
  const Precision precision = random.pick({Precision::c, Precision::z});
  const auto rank = static_cast<int>(random.between(1, Fft::max_rank));
  std::vector<Index> extents(rank + random.between(0, 2));
  const double even =
      std::pow(static_cast<double>(most_elements), 1.0 / static_cast<double>(extents.size()));
  for (Index& extent : extents)
    extent = random.between(2, std::clamp<Index>(std::lround(even), 2, 300));
  return {random, precision, rank, extents, random.coin()};
}

Fft FftCase::op() {
  const auto axes = static_cast<int>(dimensions.size());
  Fft fft{rank, forward, {in.address(), precision, axes}, {output().address(), precision, axes}};
  for (int axis = 0; axis < axes; ++axis) {
    fft.in.axes[axis] = {dimensions[axis].extent, dimensions[axis].in_stride};
    fft.out.axes[axis] = {dimensions[axis].extent, dimensions[axis].out_stride};
  }
  return fft;
}

bool FftCase::is_right() {
  const double typical_size = 3 * std::sqrt(static_cast<double>(op().points()));
  const double tolerance = typical_size * (is_double(precision) ? 1e-13 : 1e-5);
  return output().matches(expected, tolerance) && (in_place || input_is_intact());
}

}  // namespace updraft::test
