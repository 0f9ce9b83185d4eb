#pragma once

// The arithmetic of `Convert`, an element at a time, for kernels and host devices alike.

#include "core/fft.hpp"
#include "core/number.hpp"

namespace updraft {

template <class From, class To>
struct Converter {
  explicit Converter(const Convert& op)
      : from(pointer_to<From>(op.from.address)),
        to(pointer_to<To>(op.to.address)),
        scale(op.scale),
        count(op.to.elements()) {
    // Each axis costs a division, so one that is not padded joins the next if they are contiguous.
    for (int axis = 0; axis < op.from.rank; ++axis) {
      const Level next{op.from.axes[axis].extent, op.to.axes[axis].extent,
                       op.from.axes[axis].stride};
      Level* last = rank > 0 ? &levels[rank - 1] : nullptr;
      if (last != nullptr && last->given == last->wanted &&
          last->given * last->stride == next.stride) {
        *last = {last->given * next.given, last->wanted * next.wanted, last->stride};
      } else {
        levels[rank++] = next;
      }
    }
  }

  UPDRAFT_IN_KERNEL void write(Index index) const {
    Index offset = 0;
    Index rest = index;
    bool is_given = true;
    UPDRAFT_UNROLLED
    for (int axis = 0; axis < View::max_rank; ++axis) {
      if (axis == rank) break;
      const Index outer = axis + 1 < rank ? rest / levels[axis].wanted : 0;
      const Index position = rest - outer * levels[axis].wanted;
      is_given = is_given && position < levels[axis].given;
      offset += position * levels[axis].stride;
      rest = outer;
    }
    const Complex<double> value = is_given ? scale * as_complex(from[offset]) : Complex<double>{};
    if constexpr (has_two_parts<To>) {
      assign(to[index], value);
    } else {
      assign(to[index], value.real);
    }
  }

  struct Level {
    Index given = 1;
    Index wanted = 1;
    Index stride = 0;
  };

  const From* from;
  To* to;
  double scale;
  Index count;
  int rank = 0;
  Level levels[View::max_rank];  // NOLINT(modernize-avoid-c-arrays): kernels lack std::array.
};

/// Calls `visit` with the op's converter.
template <class Visit>
auto with_converter_of(const Convert& op, Visit visit) {
  return with_element_type(op.from.precision, [&](auto from) {
    using From = decltype(for_kernel(from));
    return with_element_type(op.to.precision, [&](auto to) {
      return visit(Converter<From, decltype(for_kernel(to))>(op));
    });
  });
}

}  // namespace updraft
