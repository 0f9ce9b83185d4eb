// Predicted times of NumPy's and SciPy's own transforms, which take one axis after another.

#include <algorithm>
#include <cmath>

#include "dispatch/routing/call_size.hpp"
#include "dispatch/routing/cpu_model.hpp"
#include "dispatch/routing/fft_lengths.hpp"

namespace updraft {
namespace {

/// Of one core, for each byte of a line and each halving of it. Real lines are half as long.
constexpr double level_seconds = 0.025e-9;
/// Copying a line into a buffer and back.
constexpr double buffering_levels = 2;

constexpr Index core_cache_bytes = 2 * mebibyte;
/// Each axis streams a larger array through memory, at this rate.
constexpr Index cached_bytes = 2 * core_cache_bytes;
constexpr double streaming_byte_rate = 5e9;

// How many times as long the streaming takes.
constexpr double strided_axis = 2.5;
constexpr double long_line = 5;
// How many times as long an axis takes.
constexpr double large_prime = 3.5;
constexpr double cosine_or_sine = 1.3;
/// NumPy gives each axis a call of its own, with no blocking for the caches.
constexpr double strided_axis_in_numpy = 1.5;

/// The rate grows as this power of the threads.
constexpr double scaling = 0.85;

double seconds_along(const Fft& fft, int axis, PythonFftLibrary library) {
  const View full = fft.full_size();
  const Index length = full.axes[axis].extent;
  const Fft dense = fft.packed_at(0, 0);
  // SciPy takes real input to a complex transform as a real one, and mirrors the result.
  const bool is_mirrored =
      library != PythonFftLibrary::numpy && !fft.in.is_complex() && !fft.is_real();
  const double bytes = bytes_of(dense.out.view);
  const double line_bytes =
      bytes * static_cast<double>(length) / static_cast<double>(full.elements());
  const bool is_strided = std::abs(fft.out.view.axes[axis].stride) > 2;

  double seconds =
      bytes * level_seconds * (std::log2(length) + buffering_levels) / (is_mirrored ? 2 : 1);
  if (bytes > cached_bytes) {
    seconds += bytes / streaming_byte_rate *
               (line_bytes > core_cache_bytes ? long_line
                : is_strided                  ? strided_axis
                                              : 1);
  }
  if (is_strided && library == PythonFftLibrary::numpy) seconds *= strided_axis_in_numpy;
  const R2rKind kind = fft.r2r ? fft.r2r->kinds[axis] : R2rKind{.type = R2rKind::to_halfcomplex};
  if (kind.type < R2rKind::to_halfcomplex) seconds *= cosine_or_sine;
  return has_large_prime_factor(kind.half_period(length)) ? large_prime * seconds : seconds;
}

}  // namespace

double cpu_seconds(const Fft& fft, PythonFftLibrary library, int threads, const FftSpeeds& speeds) {
  double seconds = 0;
  for (int axis = 0; axis < fft.rank; ++axis) {
    // Only ducc shares one line among threads.
    const Index lines = fft.full_size().elements() / fft.full_size().axes[axis].extent;
    const Index busy =
        library == PythonFftLibrary::ducc ? threads : std::min<Index>(threads, lines);
    seconds += seconds_along(fft, axis, library) / std::pow(busy, scaling);
  }
  // Calibration times FFTW, whose best plans show how fast a core and its memory are.
  return seconds / speeds.measured.alone;
}

}  // namespace updraft
