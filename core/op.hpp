#pragma once

#include <array>
#include <variant>

#include "core/view.hpp"

namespace updraft {

enum class Transpose : std::uint8_t { none, plain, conjugate };

/// A stored matrix and how a product reads it.
struct Factor {
  View stored;
  Transpose transpose = Transpose::none;

  /// The stored axis that is axis `axis` of the matrix as read.
  int stored_axis(int axis) const { return transpose == Transpose::none ? axis : 1 - axis; }
  Index extent(int axis) const { return stored.axes[stored_axis(axis)].extent; }
  Factor block(Range rows, Range columns) const {
    return {stored.slice(stored_axis(0), rows).slice(stored_axis(1), columns), transpose};
  }
};

/// C = alpha A B + beta C, column-major, with no size zero. C is not read when beta is zero.
struct Gemm {
  Scalar alpha = 1;
  Factor a;
  Factor b;
  Scalar beta = 0;
  View c;

  Index m() const { return c.rows(); }
  Index n() const { return c.columns(); }
  Index k() const { return a.extent(1); }

  /// The product that writes only these rows and columns of C.
  Gemm block(Range rows, Range columns) const;
  /// The product that writes only `part`, a block of C.
  Gemm block(const View& part) const;
};

/// Unnormalised complex transforms along the first `rank` axes; the other axes are the batch.
/// The views have equal extents, and are either equal or disjoint.
struct Fft {
  static constexpr int max_rank = 3;

  int rank = 1;
  bool forward = true;
  View in;
  View out;

  /// The size of one transform.
  Index points() const;
  Index batch() const { return in.elements() / points(); }
};

/// One call, or one piece of a call.
using Op = std::variant<Gemm, Fft>;

/// What an op reads besides its output. An op with one input lists it twice.
std::array<View, 2> inputs(const Op& op);
const View& output(const Op& op);
bool overwrites_input(const Op& op);
double flops(const Op& op);

/// The op with `base` added to every address.
Op rebased(Op op, Address base);

}  // namespace updraft
