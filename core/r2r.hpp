#pragma once

// Cosine and sine transforms, which FFTW counts among its real-to-real ones. A device does each
// axis as a `Preprocess`, an FFT and a `Postprocess`.

#include <cmath>
#include <numbers>
#include <optional>
#include <string_view>

#include "core/view.hpp"

namespace updraft {

/// Types 1 to 4 are FFTW's REDFT00, REDFT10, REDFT01 and REDFT11, or its RODFTs likewise.
struct R2rKind {
  /// Two further types are FFTPACK's real FFT and its inverse. Their spectrum is the real and
  /// imaginary part of each frequency in turn, without the imaginary parts that are always zero.
  static constexpr std::uint8_t to_halfcomplex = 5;
  static constexpr std::uint8_t from_halfcomplex = 6;

  bool is_sine = false;
  std::uint8_t type = 2;
  /// Weights the entries on a centre of symmetry so that the matrix is a multiple of an orthogonal
  /// one.
  bool is_orthogonal = false;

  /// From dct1 to dct4 and dst1 to dst4.
  static std::optional<R2rKind> named(std::string_view name);

  constexpr Index least_length() const { return type == 1 && !is_sine ? 2 : 1; }
  /// Half the period of the symmetric sequence that `n` inputs stand for.
  constexpr Index half_period(Index n) const { return type != 1 ? n : is_sine ? n + 1 : n - 1; }
  /// The definition of FFTW's kinds: what input `j` of `n` is multiplied by in output `k`.
  double weight(Index n, Index j, Index k) const;

  bool operator==(const R2rKind&) const = default;
};

inline std::optional<R2rKind> R2rKind::named(std::string_view name) {
  const bool is_sine = name.starts_with("dst");
  if (name.size() != 4 || !(is_sine || name.starts_with("dct")) || name[3] < '1' || name[3] > '4')
    return std::nullopt;
  return R2rKind{is_sine, static_cast<std::uint8_t>(name[3] - '0')};
}

inline double R2rKind::weight(Index n, Index j, Index k) const {
  // Positions count half samples from the left centre of symmetry.
  const auto position = [&](Index index, bool is_staggered) {
    return 2 * index + (is_staggered ? 1 : is_sine ? 2 : 0);
  };
  const Index input = position(j, type % 2 == 0);
  const Index output = position(k, type > 2);
  const Index half = half_period(n);
  const double angle = std::numbers::pi * static_cast<double>(input * output % (8 * half)) /
                       static_cast<double>(4 * half);
  const bool is_own_image = input == 0 || input == 2 * half;
  return (is_own_image ? 1 : 2) * (is_sine ? std::sin(angle) : std::cos(angle));
}

/// Turns each real column of `from` into the input of its FFT. Both matrices are dense, and apart.
struct Preprocess {
  R2rKind kind;
  View from;
  View to;
};

/// Turns the output of each FFT into a real column of `to`. Both matrices are dense, and apart.
struct Postprocess {
  R2rKind kind;
  View from;
  View to;
  double scale = 1;
};

}  // namespace updraft
