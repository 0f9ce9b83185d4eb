#pragma once

#include <array>
#include <variant>

#include "core/matrix_ops.hpp"

namespace updraft {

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
  bool is_in_place() const { return in.address == out.address; }
};

/// What a program asks for.
using Call = std::variant<Product, Batch, Triangular, Fft>;

/// What a device does in one step.
using Op = std::variant<Product, Triangular, Blend, Fft>;

/// Joins lambdas into one visitor.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

/// An op with one input lists it twice.
struct Operands {
  std::array<View, 2> inputs;  ///< What it reads besides its output.
  View output;

  bool touch(const View& memory) const {
    return overlap(output, memory) || overlap(inputs[0], memory) || overlap(inputs[1], memory);
  }
};

Operands operands(const Op& op);

/// Visits the operands of a call: once, or for each product of a batch.
template <class Visit>
void for_each_operands(const Call& call, Visit visit) {
  const auto each = [&](const Batch& batch) {
    for (const Product& product : batch.products) visit(operands(product));
  };
  std::visit(Overloaded{each, [&](const auto& op) { visit(operands(op)); }}, call);
}

Precision precision_of(const Call& call);
double flops(const Call& call);

/// The op with `base` added to every address.
Op rebased(Op op, Address base);

}  // namespace updraft
