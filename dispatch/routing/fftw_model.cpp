#include <algorithm>
#include <cmath>

#include "dispatch/routing/call_size.hpp"
#include "dispatch/routing/cpu_model.hpp"
#include "dispatch/routing/fft_lengths.hpp"

namespace updraft {
namespace {

/// Of one core, in double precision.
constexpr double flop_rate = 12e9;

constexpr double speed_up_of_single = 1.5;
constexpr double speed_up_in_first_cache = 2;
/// A real transform takes this many times half of a complex one.
constexpr double cost_of_real = 1.2;
constexpr double cost_of_large_prime = 3;

// What a transform must fit in to run about as if it were all in each cache.
constexpr Index first_cache_bytes = 32 * kibibyte;
constexpr Index core_cache_bytes = 2 * mebibyte;
constexpr Index shared_cache_bytes = 64 * mebibyte;

/// Entries this far apart fall in the same few sets of a cache.
constexpr Index aliasing_stride_bytes = 2 * kibibyte;

// How many times as long a guessed plan takes over a strided axis that has no single kernel.
constexpr double strided_axis = 1.8;
constexpr double aliasing_axis = 5;
/// And over one that has.
constexpr double aliasing_long_kernel = 2;
/// And over a whole transform of rank 1 that has left a core's cache.
constexpr double guessed_long_line = 2;

// The rate grows as these powers of the threads. Much of one real line is left to one thread.
constexpr double scaling = 0.87;
constexpr double scaling_of_real_line = 0.6;
constexpr double scaling_of_r2r = 0.8;
constexpr double scaling_of_r2r_line = 0.3;

constexpr double wake_up_seconds = 4.5e-6;
/// A larger team has not been measured, and OpenMP's wakes far sooner.
constexpr int most_threads_woken = 16;

// FFTW takes a cosine or sine transform a line at a time, and without SIMD, so that precision and
// planning flags make little difference. This is the time of one point, for each halving of a line.
constexpr double r2r_level_seconds = 0.72e-9;
constexpr double r2r_reordering_levels = 1.5;
// How many times as long an axis takes.
constexpr double r2r_type_1 = 1.3;
constexpr double r2r_large_prime = 4;
constexpr double r2r_long_line = 2.5;
constexpr double r2r_long_column = 1.7;
/// A line of this many points no longer fits in a core's cache beside FFTW's buffers and tables.
constexpr Index long_r2r_line = Index{3} << 17;

/// A long column of a wide matrix has each entry on a page of its own, which defeats the caches.
bool spans_many_pages(const Fft& fft) {
  const View& in = fft.in.view;
  return fft.points() >= 512 &&
         std::abs(in.axes[0].stride) * element_bytes(in.precision) >= 4 * kibibyte;
}

const View& spectrum_of(const Fft& fft) { return (fft.out.is_complex() ? fft.out : fft.in).view; }

bool has_single_kernel(Index length) {
  return length <= 16 || length == 20 || length == 25 || length == 32 || length == 64 ||
         length == 128;
}

double cost_of_guessed_axis(Index length, const View& array, int axis) {
  const Index stride = std::abs(array.axes[axis].stride) * element_bytes(array.precision);
  const bool aliases = stride % aliasing_stride_bytes == 0;
  if (has_single_kernel(length)) return aliases && length >= 64 ? aliasing_long_kernel : 1;
  if (stride <= element_bytes(complex_of(array.precision))) return 1;
  return aliases ? aliasing_axis : strided_axis;
}

/// The mean over the axes, each weighted by its arithmetic.
double cost_of_guessed_axes(const Fft& fft) {
  double excess = 0;
  for (int axis = 0; axis < fft.rank; ++axis) {
    const Index length = fft.full_size().axes[axis].extent;
    excess += (cost_of_guessed_axis(length, spectrum_of(fft), axis) - 1) * std::log2(length);
  }
  return 1 + excess / std::max(1.0, std::log2(fft.points()));
}

double seconds_on_one_thread(const Fft& fft, bool measured) {
  const Index transform_bytes = fft.out.whole().bytes() / fft.batch();
  const bool fits_core_cache = transform_bytes <= core_cache_bytes && !spans_many_pages(fft);
  const bool fits_first_cache =
      fits_core_cache && fft.rank == 1 && transform_bytes <= first_cache_bytes;
  const double passes = (stays_cached(fft) ? 0.5 : 1) + (fits_core_cache ? 0 : 1) +
                        (transform_bytes <= shared_cache_bytes ? 0 : 1);
  const double memory =
      passes * (bytes_of(fft.in.whole()) + bytes_of(fft.out.whole())) / core_byte_rate;
  const double arithmetic = flops(fft) / flop_rate /
                            (is_double(fft.in.view.precision) ? 1 : speed_up_of_single) /
                            (fits_first_cache ? speed_up_in_first_cache : 1);
  const double kind = fft.is_real() ? cost_of_real : 1;
  if (has_large_prime_factor(fft.points()))
    return kind * cost_of_large_prime * (arithmetic + memory);
  if (measured) return kind * (arithmetic + memory);
  if (fft.rank == 1 && !fits_core_cache) return kind * guessed_long_line * (arithmetic + memory);
  return kind * (cost_of_guessed_axes(fft) * arithmetic + memory);
}

double r2r_seconds_along(const Fft& fft, int axis, R2rKind kind) {
  const View& array = fft.out.view;
  const auto [length, stride] = array.axes[axis];
  const Index reach_bytes = length * std::abs(stride) * element_bytes(array.precision);
  const double caching = length >= long_r2r_line          ? r2r_long_line
                         : reach_bytes > core_cache_bytes ? r2r_long_column
                                                          : 1;
  return r2r_level_seconds * static_cast<double>(array.elements()) *
         (std::log2(length) + r2r_reordering_levels) * caching * (kind.type == 1 ? r2r_type_1 : 1) *
         (has_large_prime_factor(kind.half_period(length)) ? r2r_large_prime : 1);
}

double r2r_seconds_on_one_thread(const Fft& fft, const Fft::R2r& r2r) {
  double seconds = 0;
  for (int axis = 0; axis < fft.rank; ++axis)
    seconds += r2r_seconds_along(fft, axis, r2r.kinds[axis]);
  return seconds;
}

/// How many times as fast the threads are as one.
double speed_up_of_team(const Fft& fft, int threads) {
  if (fft.r2r) {
    const auto busy =
        static_cast<double>(fft.rank > 1 ? threads : std::min<Index>(threads, fft.batch()));
    return std::pow(busy, scaling_of_r2r) * std::pow(threads / busy, scaling_of_r2r_line);
  }
  const bool is_real_line = fft.is_real() && fft.rank == 1 && fft.batch() == 1;
  return std::pow(threads, is_real_line ? scaling_of_real_line : scaling);
}

/// FFTW cuts a loop into equal blocks. If that leaves threads over, each block gets a team of its
/// own, for each of its `passes`.
Index wake_ups_for_loop(Index length, Index threads, int passes = 1) {
  const Index blocks = divide_up(length, divide_up(length, threads));
  return blocks - 1 + passes * blocks * (divide_up(threads, blocks) - 1);
}

/// A single transform has two passes: along its slowest axis, and along the rest.
Index wake_ups(const Fft& fft, int threads) {
  if (fft.batch() > 1)
    return wake_ups_for_loop(fft.batch(), threads, fft.batch() < threads ? 2 : 1);
  if (fft.rank == 1) return Index{fft.is_real() ? 4 : 2} * (threads - 1);
  const View& spectrum = spectrum_of(fft);
  const Index slowest = spectrum.axes[fft.rank - 1].extent;
  return wake_ups_for_loop(slowest, threads) +
         wake_ups_for_loop(spectrum.elements() / slowest, threads);
}

}  // namespace

bool stays_cached(const Fft& fft) {
  return fft.out.whole().bytes() * (fft.overwrites_input() ? 1 : 2) <= 4 * core_cache_bytes;
}

double cpu_seconds(const Fft& fft, int threads, bool measured, const FftSpeeds& speeds) {
  const double speed = (measured ? speeds.measured : speeds.guessed).with(threads);
  const double alone =
      fft.r2r ? r2r_seconds_on_one_thread(fft, *fft.r2r) : seconds_on_one_thread(fft, measured);
  const auto woken = static_cast<double>(wake_ups(fft, std::min(threads, most_threads_woken)));
  // A slow machine is slow in its memory, and its threads wake no later.
  return alone / (speed_up_of_team(fft, threads) * speed) +
         woken * wake_up_seconds / std::max(1.0, speed);
}

}  // namespace updraft
