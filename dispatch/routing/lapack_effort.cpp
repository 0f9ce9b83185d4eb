#include "dispatch/routing/lapack_effort.hpp"

#include <algorithm>

#include "core/lapack/description.hpp"
#include "dispatch/routing/call_size.hpp"

namespace updraft {
namespace {

/// Sweeps over a shrinking matrix run faster than one pass through memory, thanks to the caches.
constexpr double cache_gain = 2;

/// An eigenproblem's reduction is held to this by the GPU's memory.
constexpr double gpu_byte_rate = 1.8e12;

/// OpenBLAS rotates a set of vectors on one thread, at this many bytes of the order cubed a second.
/// It is twice the measured rate, since a matrix that lacks rank takes fewer sweeps.
constexpr double openblas_rotation_byte_rate = 13e9;

/// Threads add little to it, since each call is short.
constexpr double level1_flop_rate = 16e9;

}  // namespace

LapackEffort effort_of(const Lapack& call) {
  const LapackCost cost = cost_of(call);
  const double stored_share = call.uplo == Uplo::both || call.requires_finite ? 1 : 0.5;
  const double a = stored_share * bytes_of(call.a);
  const double b = (call.solves ? 1 : stored_share) * bytes_of(call.b);
  const bool returns_a = call.overwrites_a && call.left.address != call.a.address &&
                         call.right.address != call.a.address;
  const auto n = static_cast<double>(call.order());
  const double cube = n * n * n * element_bytes(call.a.precision);
  // QR iteration sweeps over all of the vectors.
  const double streamed_cubes = cost.reduction_reads + (cost.rotated_sets > 0 ? 1 : 0);
  const double reduction = cost.reduction_reads > 0 ? cube / 6 / gpu_byte_rate : 0;
  const double panels =
      1e-9 * cost.openblas_nanoseconds_an_element *
      std::max(bytes_of(call.a) / sizeof(double), static_cast<double>(call.a.elements()));
  // A multiply-add reads one element of the matrix.
  const double bytes_a_flop =
      element_bytes(call.a.precision) / (is_complex(call.a.precision) ? 8.0 : 2.0);
  return {a + b,
          (returns_a ? a : 0) + (call.wrapper != nullptr ? bytes_of(call.extras[0]) : b) +
              bytes_of(call.left) + bytes_of(call.right),
          a + (streamed_cubes * cube + cost.level2_flops * bytes_a_flop) / cache_gain,
          cost.level1_flops / level1_flop_rate,
          panels + cost.rotated_sets * cube / openblas_rotation_byte_rate,
          1e-6 * n * cost.openblas_meeting_microseconds_a_column,
          cost.gpu_flops,
          1e-6 * n * cost.gpu_microseconds_a_column + reduction};
}

}  // namespace updraft
