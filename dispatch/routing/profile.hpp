#pragma once

// A profile holds plain timings of fixed calls, not the model's parameters, so that it stays valid
// when the model changes. The calls below are therefore part of its format.

#include <cmath>
#include <optional>

#include "core/device.hpp"
#include "core/imagined.hpp"
#include "dispatch/routing/hardware.hpp"
#include "dispatch/settings/assignment.hpp"

namespace updraft {

namespace probe {

inline Product square_product() { return imagined_gemm(Precision::d, 1024, 1024, 1024); }
inline Product large_product() { return imagined_gemm(Precision::d, 2560, 2560, 2560); }
inline Product thin_product() { return imagined_gemm(Precision::d, 4096, 2, 4096); }

/// The geometric mean. FFTW would take many seconds to measure a plan for a long transform of
/// rank 1.
template <class Time>
double mean_over_transforms(Time time) {
  return std::cbrt(time(imagined_fft(Operation::dft, {512, 512})) *
                   time(imagined_fft(Operation::dft, {128, 128, 64})) *
                   time(imagined_fft(2048, 512)));
}

// These are in single precision, so that no card's arithmetic hides its link.
inline Product short_call() { return imagined_gemm(Precision::s, 1024, 1024, 512); }
inline Fft short_transform() { return imagined_fft(Operation::dft, {512, 512}, 1, Precision::c); }
inline Product upload() { return imagined_gemm(Precision::s, 8192, 8, 8192); }
inline Fft both_ways() { return imagined_fft(Operation::dft, {256}, 1 << 16, Precision::c); }

/// On a square matrix of random numbers in double precision.
struct LapackProbe {
  Operation operation;
  Index order;  ///< It is near the crossover. A slow library or card is timed at a smaller one.

  Routine routine() const { return {operation, Precision::d}; }
  Lapack at(Index n) const { return imagined_lapack(routine(), n, n, 0); }
};

inline constexpr std::array lapack{
    LapackProbe{Operation::getrf, 1024}, LapackProbe{Operation::geqrf, 1024},
    LapackProbe{Operation::syevd, 512}, LapackProbe{Operation::geev, 384}};

}  // namespace probe

/// Times are in seconds.
struct Profile {
  struct LapackTime {
    Index order = 0;
    double seconds = 0;

    bool is_measured() const { return order > 0 && seconds > 0; }
  };
  /// One for each of `probe::lapack`.
  using LapackTimes = std::array<LapackTime, probe::lapack.size()>;

  struct CpuTimes {
    double square_product = 0;
    double large_product = 0;
    double thin_product = 0;
    double guessed_transforms = 0;  ///< Zero, like the next, without FFTW.
    double measured_transforms = 0;
    LapackTimes lapack{};
  };

  struct Gpu {
    std::string name;  ///< Empty if there was none.
    int count = 0;
    Index memory = 0;  ///< That Updraft could use on one.
    FlopRates rates;
    int copy_threads = 0;
    double start = 0;
    double plan = 0;
    double short_call = 0;
    double short_transform = 0;  ///< Zero if the file lacks it.
    double upload = 0;
    double both_ways = 0;
    LapackTimes lapack{};
  };

  Hardware hardware;
  std::string blas;  ///< The library's path.
  int threads = 0;   ///< Zero if nothing was measured.
  CpuTimes one_thread;
  CpuTimes all_threads;
  Gpu gpu;
};

/// Adds a complaint if the file is not a whole profile.
std::optional<Profile> read_profile(const std::string& path, Complaints& complaints);
std::string profile_text(const Profile& profile);

}  // namespace updraft
