#pragma once

#include <optional>
#include <variant>

#include "core/r2r.hpp"
#include "core/reason.hpp"
#include "core/routine.hpp"
#include "core/view.hpp"

namespace updraft {

/// One array of a transform.
struct Samples {
  View view;
  /// Set for a complex array that is split in two. `view` then holds the real parts, and each
  /// imaginary part lies this many reals further on.
  std::optional<Index> imaginary = std::nullopt;

  bool is_complex() const { return imaginary || updraft::is_complex(view.precision); }
  /// All its memory. A split array gains a first axis, from real part to imaginary.
  View whole() const;
  /// The same values, interleaved and without gaps, at `start`.
  View packed_at(Address start) const;

  bool operator==(const Samples&) const = default;
};

/// Transforms along the first `rank` axes; the other axes are the batch.
///
/// If one array is real, the other has only its first n/2 + 1 entries along axis 0. In a complex
/// input, entries that ought to mirror each other then count by their Hermitian part, as in FFTW.
/// The arrays may overlap: the output is that of the old input.
///
/// If both arrays are real, they have one shape, and `r2r` says what each axis undergoes.
///
/// All of this speaks of the input as it is after any `extension`.
struct Fft {
  static constexpr int max_rank = 3;

  struct R2r {
    std::array<R2rKind, max_rank> kinds{};  ///< Each axis has at least its kind's least length.

    bool operator==(const R2r&) const = default;
  };

  /// What a device makes of the input before it transforms it.
  struct Extension {
    std::array<Index, max_rank> extents{};  ///< Zeros are appended up to these.
    /// It may be complex for a real input, and double for a single one. The arithmetic is then in
    /// double precision too.
    Precision precision = Precision::z;

    bool operator==(const Extension&) const = default;
  };

  int rank = 1;
  bool forward = true;
  Samples in;
  Samples out;
  std::optional<R2r> r2r = std::nullopt;
  double scale = 1;  ///< Multiplies the output.
  std::optional<Extension> extension = std::nullopt;
  bool must_be_finite = false;    ///< The call is rejected if its output is not.
  bool has_fresh_output = false;  ///< Its pages may never have been touched.

  bool has_real_input() const {
    return extension ? !is_complex(extension->precision) : !in.is_complex();
  }
  bool is_real() const { return has_real_input() || !out.is_complex(); }
  /// Whether it goes backward from real input or forward to real output, as none of FFTW's does.
  bool is_conjugated() const { return !r2r && is_real() && forward != has_real_input(); }
  Operation operation() const {
    if (r2r) return Operation::r2r;
    return !is_real() ? Operation::dft : has_real_input() ? Operation::dft_r2c : Operation::dft_c2r;
  }
  Routine routine() const { return {operation(), complex_of(in.view.precision)}; }
  /// The input's shape and precision after any extension. Only those count if there is one.
  View extended_input() const;
  /// The array whose extents are the transform's own.
  View full_size() const { return has_real_input() ? extended_input() : out.view; }
  /// The size of one transform.
  Index points() const;
  Index batch() const { return full_size().elements() / points(); }
  /// Whether the output might share memory with the input.
  bool overwrites_input() const;
  /// What a device computes for it, and so what a plan for it depends on. That is dense, of one
  /// width, and neither extended, conjugated nor scaled.
  Fft packed_at(Address input, Address output) const;

  bool operator==(const Fft&) const = default;
};

/// The dense FFTs at the heart of a cosine or sine transform's axis: one for each line along it.
/// Both arrays are at address zero.
Fft ffts_along(const View& array, int axis, R2rKind kind);

/// What an FFTW plan computes, or why only FFTW can.
using Transform = std::variant<Fft, Reason>;

/// Copies each element of `from` to the same place in `to`, which is dense and lies elsewhere.
struct Gather {
  View from;
  View to;
};

/// Multiplies entry (i, j) of a dense complex array, whatever its further indices, by the root of
/// unity of order `length` to the power i (`first_column` + j), which is less than `length`.
struct Twiddle {
  View data;
  Index first_column = 0;
  Index length = 1;
  bool forward = true;
};

/// Fills `to`, which is dense and lies elsewhere, with `scale` times each element of `from`, and
/// with zeros where it is longer. It may differ in precision, but is real only if `from` is.
struct Convert {
  View from;
  View to;
  double scale = 1;
};

/// Conjugates a dense complex array.
struct Conjugate {
  View data;
};

}  // namespace updraft
