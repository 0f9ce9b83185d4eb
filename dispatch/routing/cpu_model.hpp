#pragma once

// Predicted times of the CPU libraries. Where unsure, the figures flatter them.

#include <cmath>

#include "core/op.hpp"

namespace updraft {

/// Of one core, through memory.
constexpr double core_byte_rate = 10e9;

/// How many times as fast as the model's own constants a CPU library was found to be.
struct Speed {
  double alone = 1;
  double together = 1;
  int team = 1;  ///< The threads that `together` is for.

  double with(int threads) const {
    if (threads >= team) return together;
    return alone * std::pow(together / alone, std::log(threads) / std::log(team));
  }
};

struct BlasSpeeds {
  Speed arithmetic;
  Speed large_arithmetic;  ///< Many threads reach their full rate only on large products.
  Speed streaming;
};

struct FftSpeeds {
  Speed guessed;
  Speed measured;
};

/// For a call to BLAS or LAPACK. OpenBLAS is charged for its known slow parts, and any other
/// library is taken to have none.
double cpu_seconds(const Call& call, int threads, const BlasSpeeds& speeds = {},
                   bool is_openblas = false);

/// Whether its arrays are small enough to stay largely in the CPU's caches between uses.
bool stays_cached(const Fft& fft);

/// `measured` says that FFTW timed its plan, rather than guessing it with FFTW_ESTIMATE.
double cpu_seconds(const Fft& fft, int threads, bool measured, const FftSpeeds& speeds = {});

/// The code behind numpy.fft, or behind scipy.fft before and since SciPy 1.18.
enum class PythonFftLibrary : std::uint8_t { numpy, pocketfft, ducc };

double cpu_seconds(const Fft& fft, PythonFftLibrary library, int threads,
                   const FftSpeeds& speeds = {});

}  // namespace updraft
