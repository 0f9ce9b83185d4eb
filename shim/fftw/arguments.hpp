#pragma once

// Turns the dimensions and arrays given to FFTW into a transform.

#include <string_view>

#include "core/fft.hpp"

namespace updraft {

/// The kind of transform that a planner or an execute is named for.
struct FftForm {
  constexpr FftForm() = default;
  constexpr explicit FftForm(std::string_view name) {
    const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
    if (has("r2c")) operation = Operation::dft_r2c;
    if (has("c2r")) operation = Operation::dft_c2r;
    if (has("r2r")) operation = Operation::r2r;
    split = has("split");
  }

  constexpr bool is_real_to_real() const { return operation == Operation::r2r; }
  constexpr bool has_real_input() const {
    return operation == Operation::dft_r2c || is_real_to_real();
  }
  constexpr bool has_real_output() const {
    return operation == Operation::dft_c2r || is_real_to_real();
  }
  constexpr bool is_halved() const { return has_real_input() != has_real_output(); }
  /// How many pointers it takes.
  constexpr int arrays() const { return !split ? 2 : is_halved() ? 3 : 4; }

  Operation operation = Operation::dft;
  bool split = false;
};

struct FftArrays {
  FftForm form;
  std::array<Address, 4> addresses{};  ///< In the order of FFTW's parameters.
};

/// Strides count each array's own elements, and an extent is that of the real array, as in FFTW.
struct Dimension {
  Index extent = 1;
  Index in_stride = 0;
  Index out_stride = 0;
  std::optional<R2rKind> kind{};     ///< For each transformed axis of a real-to-real transform.
  std::optional<Index> in_extent{};  ///< Where the input ends early, zeros follow it.
};

/// If it has none, it gains one that changes nothing.
Fft::Extension& extension_of(Fft& fft);

class FftBuilder {
 public:
  explicit FftBuilder(Precision complex) : precision_(complex) {}

  /// The first transformed axis is the one that a real transform halves.
  void add(const Dimension& dimension, bool transformed);
  void refuse(Reason reason) { refusal_ = refusal_.value_or(reason); }
  /// Transforms the axes in the order of `add`, so that rounding does not depend on the strides.
  void keep_order() { keeps_order_ = true; }

  Transform build(const FftArrays& arrays, bool forward);

 private:
  /// Each axis but the first at least doubles the elements, so no more can fit in memory.
  static constexpr int address_bits = 52;

  struct Axes {
    std::array<Dimension, address_bits + 1> list;
    int count = 0;
  };

  void arrange(bool halved);

  Precision precision_;
  Axes transformed_;
  Axes loops_;
  bool keeps_order_ = false;
  Index elements_ = 1;
  double scale_ = 1;  // All that cosine and sine transforms of length 1 do.
  std::optional<Reason> refusal_;
};

/// A plan's transform on new arrays.
Transform on_arrays(const Fft& planned, const FftArrays& arrays);

}  // namespace updraft
