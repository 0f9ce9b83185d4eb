#pragma once

// Predicted times, from work and bytes moved. Where unsure, the figures flatter the CPU.

#include "core/device.hpp"

namespace updraft {

struct Machine {
  int cores = 1;
  FlopRates gpu{60e12, 30e12};  ///< A data-centre card, until the real one is known.
};

/// For a call to BLAS.
double cpu_seconds(const Call& call, int threads);

/// `measured` says that FFTW timed its plan, rather than guessing it with FFTW_ESTIMATE.
double cpu_seconds(const Fft& fft, int threads, bool measured);

double gpu_seconds(const Call& call, const Machine& machine, int devices);

/// The most bytes that can be staged, both directions together, in `seconds`.
Index bytes_staged_in(double seconds, const Machine& machine, int devices);

/// What a transform costs the first time its shape is offloaded.
double first_use_seconds(const Fft& fft);

constexpr double first_device_seconds = 0.6;
constexpr double further_device_seconds = 0.4;

/// Smaller calls never gain, and are not examined.
constexpr Index least_multiply_adds = Index{1} << 23;
/// Nor does a batch, unless a product in it is at least this share of that.
constexpr Index least_share_in_batch = 8;
constexpr Index least_fft_elements = Index{1} << 17;

}  // namespace updraft
