#include <algorithm>
#include <cmath>

#include "core/lapack/steps.hpp"
#include "dispatch/routing/call_size.hpp"
#include "dispatch/routing/cpu_model.hpp"
#include "dispatch/routing/lapack_effort.hpp"

namespace updraft {
namespace {

/// Of one core, in double precision.
constexpr double gemm_flop_rate = 50e9;

// Rates grow as these powers of the threads.
constexpr double scaling_of_arithmetic = 0.9;
constexpr double scaling_of_memory = 0.75;

/// Against the same bytes of a factor, which are packed as they are read.
constexpr double pass_over_output = 0.75;

/// A matrix this small is taken to stay in the caches from one call of level 2 to the next.
constexpr double cached_bytes = 32e6;
constexpr double speed_up_in_cache = 3;

constexpr double flops_of_large_product = 8e9;

/// To wake a library's threads, and wait for the last.
constexpr double blas_thread_latency = 40e-6;
/// A smaller team's meetings are taken to cost less in proportion, and a larger one's no more.
constexpr double threads_of_full_team = 16;

// What OpenBLAS takes for an element of B in trsm and in a complex trmm, and of A in symm.
constexpr double solving_seconds = 10e-9;
constexpr double complex_trmm_seconds = 6e-9;
constexpr double mirroring_seconds = 1.5e-9;

// How finely it divides C among its threads.
constexpr double least_columns_of_thread = 16;
constexpr double least_side_of_thread = 40;
constexpr double least_side_split_too = 200;
/// It splits a rank update by C's columns alone. Each further thread wastes the time of this many.
constexpr double real_columns_lost_by_thread = 44;
constexpr double complex_columns_lost_by_thread = 16;

/// What a call asks of the CPU beside its arithmetic.
struct Chores {
  double bytes = 0;
  double level1_seconds = 0;
  // The rest is OpenBLAS's alone.
  double shared_seconds = 0;  ///< On one core.
  double serial_seconds = 0;
  double scaled_bytes = 0;     ///< It applies beta in a pass of its own.
  double meeting_seconds = 0;  ///< With a full team.
};

double elements_of(const View& view) { return static_cast<double>(view.elements()); }
double width_factor(Precision precision) { return is_double(precision) ? 1 : 2; }

Chores chores_of(const Product& product) {
  Chores chores;
  const auto add = [&](const Factor& factor) {
    chores.bytes += bytes_of(factor.stored) / (factor.is_symmetric() ? 2 : 1);
    if (factor.is_symmetric())
      chores.shared_seconds += mirroring_seconds * elements_of(factor.stored);
  };
  const bool is_triangle = product.written.uplo != Uplo::both;
  add(product.a);
  if (!is_triangle || product.a.stored != product.b.stored) add(product.b);
  const double c = bytes_of(product.c) / (is_triangle && !product.adds_transpose ? 2 : 1);
  chores.bytes += pass_over_output * c;
  if (product.beta != 1.0)
    chores.scaled_bytes = pass_over_output * bytes_of(product.c) / (is_triangle ? 2 : 1);
  return chores;
}

Chores chores_of(const Batch& batch) {
  Chores sum;
  for (const Product& product : batch.products) sum.bytes += chores_of(product).bytes;
  return sum;
}

// Each of OpenBLAS's threads packs all of A for itself.
Chores chores_of(const Triangular& op) {
  const double a = bytes_of(op.a.stored) / 2;
  const double each = op.solves                    ? solving_seconds
                      : is_complex(op.b.precision) ? complex_trmm_seconds
                                                   : 0;
  return {.bytes = a + 2 * bytes_of(op.b),
          .shared_seconds = each * elements_of(op.b),
          .serial_seconds = a / core_byte_rate};
}

Chores chores_of(const MatrixVector& op) {
  const double a = bytes_read(op);
  return {.bytes = a / (a <= cached_bytes ? speed_up_in_cache : 1) + bytes_of(op.x.stored) +
                   bytes_of(op.y.stored)};
}

Chores chores_of(const Lapack& call) {
  LapackEffort effort = effort_of(call);
  // Threads divide the right-hand sides, so with few of them one thread reads each triangle.
  // An estimate usually converges after half of its vectors.
  const Index passes = estimates_condition(call) ? vectors_solved_for(call) / 2 : 1;
  if (only_substitutes(call) && call.right_hand_sides() <= most_vectors_solved_alone)
    effort.openblas_serial_seconds +=
        static_cast<double>(passes * triangles_in(call)) * bytes_of(call.a) / 2 / core_byte_rate;
  return {.bytes = effort.cpu_streamed_bytes,
          .level1_seconds = effort.cpu_level1_seconds,
          .serial_seconds = effort.openblas_serial_seconds,
          .meeting_seconds = effort.openblas_meeting_seconds};
}

Chores chores_of(const Fft& /*fft*/) { return {}; }

/// OpenBLAS never splits a product's sums, so a small C has work for few threads. It splits the
/// rows first, and coarsely.
double parts_of_output(const Product& product) {
  const auto m = static_cast<double>(product.m());
  const auto n = static_cast<double>(product.n());
  if (m < 2 * least_columns_of_thread) return n / least_columns_of_thread;
  return std::max(m, n) / least_side_of_thread *
         std::max(1.0, std::min(m, n) / least_side_split_too);
}

/// How many threads' worth of work OpenBLAS gets out of `threads`.
double useful_threads(const Call& call, int threads) {
  if (const auto* op = std::get_if<MatrixVector>(&call)) return op->solves() ? 1 : threads;
  const auto* product = std::get_if<Product>(&call);
  if (product == nullptr) return threads;
  if (product->written.uplo == Uplo::both)
    return std::clamp<double>(parts_of_output(*product), 1, threads);
  const auto n = static_cast<double>(product->n());
  if (!product->adds_transpose && n < least_columns_of_thread * threads) return 1;
  const double lost = is_complex(product->c.precision) ? complex_columns_lost_by_thread
                                                       : real_columns_lost_by_thread;
  return std::max(1.0, threads / (1 + (threads - 1) * lost / n));
}

}  // namespace

double cpu_seconds(const Call& call, int threads, const BlasSpeeds& speeds, bool is_openblas) {
  Chores chores = std::visit([](const auto& any) { return chores_of(any); }, call);
  if (!is_openblas) chores = {chores.bytes, chores.level1_seconds};
  const double at_work = is_openblas ? useful_threads(call, threads) : threads;
  const Speed& speed =
      flops(call) < flops_of_large_product ? speeds.arithmetic : speeds.large_arithmetic;
  const double shared =
      flops(call) / (gemm_flop_rate * width_factor(precision_of(call))) + chores.shared_seconds;
  const double meetings =
      chores.meeting_seconds * std::min(1.0, (threads - 1) / (threads_of_full_team - 1));
  return shared / (std::pow(at_work, scaling_of_arithmetic) * speed.with(threads)) +
         (chores.bytes + chores.scaled_bytes) /
             (core_byte_rate * std::pow(at_work, scaling_of_memory) *
              speeds.streaming.with(threads)) +
         (chores.level1_seconds + chores.serial_seconds + meetings +
          (threads > 1 ? blas_thread_latency : 0)) /
             speeds.arithmetic.alone;
}

}  // namespace updraft
