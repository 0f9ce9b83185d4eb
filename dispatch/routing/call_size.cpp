#include "dispatch/routing/call_size.hpp"

#include <algorithm>

#include "core/lapack/steps.hpp"

namespace updraft {

double size_of(const Call& call) {
  const auto volume = [](Index m, Index n, Index k) {
    return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  };
  const auto of_product = [&](const Product& op) { return volume(op.m(), op.n(), op.k()); };
  const auto of_triangular = [&](const Triangular& op) {
    return volume(op.order(), op.order(), op.vectors());
  };
  const auto of_batch = [&](const Batch& batch) {
    double sum = 0;
    for (const Product& product : batch.products) sum += of_product(product);
    return sum / static_cast<double>(batch.products.size());
  };
  const auto of_fft = [](const Fft& fft) {
    return static_cast<double>(fft.full_size().elements());
  };
  const auto of_lapack = [&](const Lapack& op) {
    const Index sides = estimates_condition(op) ? op.order() : op.right_hand_sides();
    return volume(op.a.elements(), 1, op.applies_factors ? sides : std::max(sides, op.order()));
  };
  const auto of_vector = [&](const MatrixVector& op) { return volume(op.a.elements(), 1, 1); };
  return std::visit(Overloaded{of_product, of_triangular, of_batch, of_fft, of_lapack, of_vector},
                    call);
}

bool is_too_small(Routine routine, const Call& call) {
  // Its wrapper may be most of the work.
  if (const auto* lapack = std::get_if<Lapack>(&call); lapack && lapack->wrapper) return false;
  if (std::holds_alternative<Fft>(call)) return size_of(call) < least_fft_elements;
  if (std::holds_alternative<Batch>(call))
    return size_of(call) * least_share_in_batch < static_cast<double>(least_multiply_adds(routine));
  return size_of(call) < static_cast<double>(least_multiply_adds(routine));
}

}  // namespace updraft
