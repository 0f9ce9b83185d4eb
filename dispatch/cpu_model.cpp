#include "dispatch/cpu_model.hpp"

#include <algorithm>
#include <cmath>

#include "dispatch/call_size.hpp"
#include "dispatch/lapack_effort.hpp"

namespace updraft {
namespace {

// One core, in double precision.
constexpr double gemm_flop_rate = 50e9;
constexpr double fft_flop_rate = 9e9;
constexpr double byte_rate = 10e9;

// Rates grow as these powers of the threads.
constexpr double scaling_of_arithmetic = 0.9;
constexpr double scaling_of_memory = 0.75;
constexpr double scaling_of_transforms = 0.87;

/// A transform this small runs about as if it were all in a core's own cache.
constexpr Index near_cache_bytes = 4 * mebibyte;

/// Against the same bytes of a factor, which are packed as they are read.
constexpr double pass_over_output = 0.75;

constexpr double flops_of_large_product = 8e9;

// To wake a library's threads, and wait for the last.
constexpr double blas_thread_latency = 40e-6;
constexpr double fft_thread_latency = 120e-6;

/// A real transform takes this many times half of a complex one.
constexpr double real_transform_factor = 1.2;
constexpr double speed_up_of_single_transform = 1.5;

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
  // The rest is OpenBLAS's alone.
  double shared_seconds = 0;  ///< On one core.
  double serial_seconds = 0;
  double scaled_bytes = 0;  ///< It applies beta in a pass of its own.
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
  const bool is_triangle = product.written.half != Half::both;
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
  return {a + 2 * bytes_of(op.b), each * elements_of(op.b), a / byte_rate};
}

Chores chores_of(const Lapack& call) {
  const LapackEffort effort = effort_of(call);
  return {.bytes = effort.cpu_streamed_bytes, .serial_seconds = effort.openblas_serial_seconds};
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
  const auto* product = std::get_if<Product>(&call);
  if (product == nullptr) return threads;
  if (product->written.half == Half::both)
    return std::clamp<double>(parts_of_output(*product), 1, threads);
  const auto n = static_cast<double>(product->n());
  if (!product->adds_transpose && n < least_columns_of_thread * threads) return 1;
  const double lost = is_complex(product->c.precision) ? complex_columns_lost_by_thread
                                                       : real_columns_lost_by_thread;
  return std::max(1.0, threads / (1 + (threads - 1) * lost / n));
}

/// FFTW takes several times as long over a length with a large prime factor.
bool has_large_prime_factor(const Fft& fft) {
  Index rest = fft.points();
  for (Index factor = 2; factor < 50; ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  return rest > 1;
}

/// A long column of a wide matrix has each entry on a page of its own, which defeats the caches.
bool spans_many_pages(const Fft& fft) {
  const View& in = fft.in.view;
  return fft.points() >= 512 &&
         std::abs(in.axes[0].stride) * element_bytes(in.precision) >= 4 * kibibyte;
}

}  // namespace

double Speed::with(int threads) const {
  if (threads >= team) return together;
  return alone * std::pow(together / alone, std::log(threads) / std::log(team));
}

double cpu_seconds(const Call& call, int threads, const BlasSpeeds& speeds, bool is_openblas) {
  Chores chores = std::visit([](const auto& any) { return chores_of(any); }, call);
  if (!is_openblas) chores = {chores.bytes};
  const double at_work = is_openblas ? useful_threads(call, threads) : threads;
  const Speed& speed =
      flops(call) < flops_of_large_product ? speeds.arithmetic : speeds.large_arithmetic;
  const double shared =
      flops(call) / (gemm_flop_rate * width_factor(precision_of(call))) + chores.shared_seconds;
  return shared / (std::pow(at_work, scaling_of_arithmetic) * speed.with(threads)) +
         (chores.bytes + chores.scaled_bytes) /
             (byte_rate * std::pow(at_work, scaling_of_memory) * speeds.streaming.with(threads)) +
         (chores.serial_seconds + (threads > 1 ? blas_thread_latency : 0)) /
             speeds.arithmetic.alone;
}

double cpu_seconds(const Fft& fft, int threads, bool measured, const FftSpeeds& speeds) {
  const double in = bytes_of(fft.in.whole());
  const double out = bytes_of(fft.out.whole());
  const Index transform_bytes = fft.out.whole().bytes() / fft.batch();
  const bool fits_core_cache = transform_bytes <= near_cache_bytes && !spans_many_pages(fft);
  const bool fits_shared_cache = transform_bytes <= 64 * mebibyte;
  const double first_pass = fft.out.whole().bytes() <= near_cache_bytes ? 0.5 : 1;
  const double passes = first_pass + (fits_core_cache ? 0 : 1) + (fits_shared_cache ? 0 : 1);
  const bool fits_first_cache = fits_core_cache && transform_bytes <= 32 * kibibyte;
  const double width = is_double(fft.in.view.precision) ? 1 : speed_up_of_single_transform;
  const double arithmetic = flops(fft) / (fft_flop_rate * width * (fits_first_cache ? 2 : 1));
  const double memory = passes * (in + out) / byte_rate;
  // A guessed plan strides through memory badly once the transform has left the caches.
  const double guessing = !fits_shared_cache || (!fits_core_cache && fft.rank == 1) ? 2 : 1;
  const double penalty = has_large_prime_factor(fft) ? 3 : measured ? 1 : guessing;
  const double alone =
      penalty * (fft.is_real() ? real_transform_factor : 1) * (arithmetic + memory);
  const double speed = (measured ? speeds.measured : speeds.guessed).with(threads);
  // Threads meet more often within one line than between many.
  const bool is_one_line = fft.rank == 1 && fft.batch() == 1;
  const double meetings = threads == 1 ? 0 : !is_one_line ? 1 : fft.is_real() ? 2.5 : 1.5;
  // A slow machine is slow in its memory, and its threads wake no later.
  return alone / (std::pow(threads, scaling_of_transforms) * speed) +
         meetings * fft_thread_latency / std::max(1.0, speed);
}

}  // namespace updraft
