#pragma once

// The values of FFTW's flags, which its interface fixes.

namespace updraft {

constexpr unsigned fftw_measure = 0;
constexpr unsigned fftw_exhaustive = 1U << 3;
constexpr unsigned fftw_patient = 1U << 5;
constexpr unsigned fftw_estimate = 1U << 6;
constexpr unsigned fftw_wisdom_only = 1U << 21;

/// FFTW takes any other sign as backward.
constexpr int fftw_forward = -1;

}  // namespace updraft
