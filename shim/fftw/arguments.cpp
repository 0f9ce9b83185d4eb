#include "shim/fftw/arguments.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace updraft {
namespace {

/// One axis is kept for the two halves of a split array.
constexpr int most_axes = View::max_rank - 1;

Transform placed(Fft fft, const FftArrays& arrays) {
  const Address* next = arrays.addresses.data();
  for (Samples* samples : {&fft.in, &fft.out}) {
    samples->view.address = *next++;
    if (!samples->imaginary) continue;
    const auto distance = static_cast<Index>(*next++ - samples->view.address);
    const Index size = element_bytes(samples->view.precision);
    if (distance % size != 0) return Reason::layout;
    samples->imaginary = distance / size;
  }
  // Where outputs share memory, only FFTW's own order of work says which one stands.
  if (!fft.out.whole().has_distinct_elements()) return Reason::layout;
  return fft;
}

}  // namespace

Fft::Extension& extension_of(Fft& fft) {
  if (fft.extension) return *fft.extension;
  Fft::Extension same{.precision = fft.in.view.precision};
  for (int axis = 0; axis < fft.rank; ++axis) same.extents[axis] = fft.in.view.axes[axis].extent;
  return fft.extension.emplace(same);
}

void FftBuilder::add(const Dimension& dimension, bool transformed) {
  if (dimension.extent < 1) refuse(Reason::empty);
  if (dimension.kind && dimension.extent < dimension.kind->least_length()) refuse(Reason::invalid);
  if (refusal_) return;
  Axes& axes = transformed ? transformed_ : loops_;
  if (dimension.extent == 1) {
    if (dimension.kind) scale_ *= dimension.kind->weight(1, 0, 0);
    if (transformed && axes.count == 0) axes.list[axes.count++] = {};
    return;
  }
  const Index most = (Index{1} << address_bits) / dimension.extent;
  for (const Index factor : {dimension.in_stride, dimension.out_stride, elements_}) {
    if (factor > most || factor < -most) return refuse(Reason::layout);
  }
  elements_ *= dimension.extent;
  axes.list[axes.count++] = dimension;
}

// Only a halved axis has a place of its own. The rest follow the input's memory, which spares most
// arrays a reordering.
void FftBuilder::arrange(bool halved) {
  const auto sort = [](std::span<Dimension> axes) {
    std::ranges::sort(axes, {}, [](const Dimension& axis) { return std::abs(axis.in_stride); });
  };
  auto& axes = transformed_.list;
  if (!halved && transformed_.count > 0 && axes[0].extent == 1)
    std::shift_left(axes.begin(), axes.begin() + transformed_.count--, 1);
  if (!keeps_order_)
    sort(std::span(axes)
             .first(transformed_.count)
             .subspan(halved && transformed_.count > 0 ? 1 : 0));

  const auto loops = std::span(loops_.list).first(loops_.count);
  sort(loops);
  loops_.count = 0;
  for (const Dimension loop : loops) {
    Dimension* inner = loops_.count > 0 ? &loops[loops_.count - 1] : nullptr;
    if (inner != nullptr && inner->extent * inner->in_stride == loop.in_stride &&
        inner->extent * inner->out_stride == loop.out_stride) {
      inner->extent *= loop.extent;
    } else {
      loops[loops_.count++] = loop;
    }
  }
}

Transform FftBuilder::build(const FftArrays& arrays, bool forward) {
  const FftForm form = arrays.form;
  if (refusal_) return *refusal_;
  arrange(form.is_halved());
  const int rank = transformed_.count;
  if (rank == 0 || rank > Fft::max_rank || (rank == 1 && transformed_.list[0].extent == 1))
    return Reason::rank;
  if (rank + loops_.count > most_axes) return Reason::layout;

  const auto samples = [&](Index Dimension::*stride, bool is_real) {
    Samples array{
        {0, is_real || form.split ? real_of(precision_) : precision_, rank + loops_.count}};
    if (form.split && !is_real) array.imaginary = 0;
    for (int axis = 0; axis < array.view.rank; ++axis) {
      const Dimension& dimension = axis < rank ? transformed_.list[axis] : loops_.list[axis - rank];
      array.view.axes[axis] = {dimension.extent, dimension.*stride};
    }
    if (form.is_halved() && !is_real) array.view.axes[0].extent = array.view.rows() / 2 + 1;
    return array;
  };
  Fft fft{rank, forward, samples(&Dimension::in_stride, form.has_real_input()),
          samples(&Dimension::out_stride, form.has_real_output())};
  if (form.is_real_to_real()) {
    Fft::R2r r2r;
    for (int axis = 0; axis < rank; ++axis) {
      const std::optional<R2rKind>& kind = transformed_.list[axis].kind;
      if (!kind) return Reason::real_to_real;
      r2r.kinds[axis] = *kind;
    }
    fft.r2r = r2r;
    fft.scale = scale_;
  }
  for (int axis = 0; axis < rank; ++axis) {
    Index& extent = fft.in.view.axes[axis].extent;
    const Index given = transformed_.list[axis].in_extent.value_or(extent);
    if (given >= extent) continue;
    extension_of(fft);
    extent = given;
  }
  return placed(fft, arrays);
}

Transform on_arrays(const Fft& planned, const FftArrays& arrays) {
  const bool split = planned.in.imaginary || planned.out.imaginary;
  if (arrays.form.operation != planned.operation() || arrays.form.split != split)
    return Reason::unlike_plan;
  const auto is_in_place = [](const Fft& fft) {
    return fft.in.view.address == fft.out.view.address;
  };
  const Transform transform = placed(planned, arrays);
  const auto* fft = std::get_if<Fft>(&transform);
  return fft != nullptr && is_in_place(*fft) != is_in_place(planned) ? Reason::unlike_plan
                                                                     : transform;
}

}  // namespace updraft
