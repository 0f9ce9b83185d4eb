#include "core/fft.hpp"

#include <algorithm>

namespace updraft {
namespace {

/// A span over both halves of a split array would take in all that lies between them.
std::array<View, 2> halves_of(const Samples& samples) {
  View second = samples.view;
  second.address += samples.imaginary.value_or(0) * element_bytes(second.precision);
  return {samples.view, second};
}

}  // namespace

View Samples::whole() const {
  if (!imaginary) return view;
  View both{view.address, view.precision, view.rank + 1, {{{2, *imaginary}}}};
  std::copy_n(view.axes.begin(), view.rank, both.axes.begin() + 1);
  return both;
}

View Samples::packed_at(Address start) const {
  View packed = view.packed_at(start);
  if (imaginary) packed.precision = complex_of(view.precision);
  return packed;
}

View Fft::extended_input() const {
  View extended = in.view;
  if (!extension) return extended;
  extended.precision = extension->precision;
  for (int axis = 0; axis < rank; ++axis) extended.axes[axis].extent = extension->extents[axis];
  return extended;
}

Fft Fft::packed_at(Address input, Address output) const {
  const View from = extension ? extended_input().packed_at(input) : in.packed_at(input);
  View to = out.packed_at(output);
  to.precision = out.is_complex() ? complex_of(from.precision) : real_of(from.precision);
  return {rank, forward != is_conjugated(), {from}, {to}, r2r};
}

Index Fft::points() const {
  const View full = full_size();
  Index count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= full.axes[axis].extent;
  return count;
}

bool Fft::overwrites_input() const {
  for (const View& read : halves_of(in)) {
    for (const View& written : halves_of(out)) {
      if (overlap(read, written)) return true;
    }
  }
  return false;
}

// See core/r2r_methods.hpp.
Fft ffts_along(const View& array, int axis, R2rKind kind) {
  const Index n = array.axes[axis].extent;
  const auto columns = [&](Precision precision, Index rows) {
    return Samples{View::matrix(0, precision, rows, array.elements() / n, rows)};
  };
  const Precision complex = complex_of(array.precision);
  if (kind.type == 4 && n % 2 == 0)
    return {1, true, columns(complex, n / 2), columns(complex, n / 2)};
  const Index length = kind.type == 1 ? 2 * kind.half_period(n) : n;
  const Samples reals = columns(array.precision, length);
  const Samples spectra = columns(complex, length / 2 + 1);
  const bool is_backward = kind.type == 3 || kind.type == R2rKind::from_halfcomplex;
  return is_backward ? Fft{1, false, spectra, reals} : Fft{1, true, reals, spectra};
}

}  // namespace updraft
