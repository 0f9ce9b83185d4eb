#include "core/op.hpp"

#include <algorithm>
#include <cmath>

namespace updraft {

Gemm Gemm::block(Range rows, Range columns) const {
  const Range depth{0, k()};
  return {alpha, a.block(rows, depth), b.block(depth, columns), beta,
          c.slice(0, rows).slice(1, columns)};
}

Gemm Gemm::block(const View& part) const {
  const Index offset = static_cast<Index>(part.address - c.address) / element_bytes(c.precision);
  return block({offset % c.ld(), part.rows()}, {offset / c.ld(), part.columns()});
}

Index Fft::points() const {
  Index count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= in.axes[axis].extent;
  return count;
}

std::array<View, 2> inputs(const Op& op) {
  if (const auto* gemm = std::get_if<Gemm>(&op)) return {gemm->a.stored, gemm->b.stored};
  return {std::get<Fft>(op).in, std::get<Fft>(op).in};
}

const View& output(const Op& op) {
  if (const auto* gemm = std::get_if<Gemm>(&op)) return gemm->c;
  return std::get<Fft>(op).out;
}

bool overwrites_input(const Op& op) {
  return std::ranges::any_of(inputs(op), [&](const View& in) { return overlap(in, output(op)); });
}

double flops(const Op& op) {
  const auto elements = static_cast<double>(output(op).elements());
  if (const auto* gemm = std::get_if<Gemm>(&op)) {
    return (is_complex(gemm->c.precision) ? 8 : 2) * elements * static_cast<double>(gemm->k());
  }
  return 5 * elements * std::log2(static_cast<double>(std::get<Fft>(op).points()));
}

Op rebased(Op op, Address base) {
  if (auto* gemm = std::get_if<Gemm>(&op)) {
    for (View* view : {&gemm->a.stored, &gemm->b.stored, &gemm->c}) view->address += base;
  } else {
    for (View* view : {&std::get<Fft>(op).in, &std::get<Fft>(op).out}) view->address += base;
  }
  return op;
}

}  // namespace updraft
