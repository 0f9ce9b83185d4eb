#pragma once

// The values of FFTW's flags and kinds, which its interface fixes.

#include "core/r2r.hpp"

namespace updraft {

constexpr unsigned fftw_measure = 0;
constexpr unsigned fftw_exhaustive = 1U << 3;
constexpr unsigned fftw_patient = 1U << 5;
constexpr unsigned fftw_estimate = 1U << 6;
constexpr unsigned fftw_wisdom_only = 1U << 21;

/// FFTW takes any other sign as backward.
constexpr int fftw_forward = -1;

/// FFTW_REDFT00 is followed by REDFT01, REDFT10 and REDFT11, and then by the RODFTs.
constexpr int fftw_redft00 = 3;
inline constexpr std::array<R2rKind, 8> fftw_r2r_kinds{
    {{false, 1}, {false, 3}, {false, 2}, {false, 4}, {true, 1}, {true, 3}, {true, 2}, {true, 4}}};

/// Nothing for a Hartley or half-complex transform, or for no kind at all.
constexpr std::optional<R2rKind> kind_of_fftw_code(int code) {
  if (code < fftw_redft00 || code - fftw_redft00 >= std::ssize(fftw_r2r_kinds)) return std::nullopt;
  return fftw_r2r_kinds[code - fftw_redft00];
}

constexpr int fftw_code_of(R2rKind kind) {
  int code = fftw_redft00;
  while (kind_of_fftw_code(code) != kind) ++code;
  return code;
}

}  // namespace updraft
