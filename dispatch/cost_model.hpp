#pragma once

// Predicted times, from work and bytes moved. Where unsure, the figures flatter the CPU.

#include "core/device.hpp"

namespace updraft {

struct Machine {
  int cores = 1;
  FlopRates gpu{60e12, 30e12};  ///< A data-centre card, until the real one is known.
};

double cpu_seconds(const Gemm& gemm, int threads);

/// `measured` says that FFTW timed its plan, rather than guessing it with FFTW_ESTIMATE.
double cpu_seconds(const Fft& fft, int threads, bool measured);

double gpu_seconds(const Op& op, const Machine& machine, int devices);

/// The most bytes that can be staged, both directions together, in `seconds`.
Index bytes_staged_in(double seconds, const Machine& machine, int devices);

/// What an op costs the first time its shape is offloaded.
double first_use_seconds(const Op& op);

constexpr double first_device_seconds = 0.6;
constexpr double further_device_seconds = 0.4;

/// Smaller calls never gain, and are not examined.
constexpr Index least_multiply_adds = Index{1} << 23;
constexpr Index least_fft_elements = Index{1} << 17;

}  // namespace updraft
