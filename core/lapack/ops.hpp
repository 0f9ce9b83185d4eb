#pragma once

// What a device does for LAPACK, besides level 3.

#include <limits>

#include "core/lapack/call.hpp"

namespace updraft {

/// What a device's solver does in one step, in place. Its results are not to be trusted unverified.
/// Where LAPACK would set `info`, a factorisation is `rejected`, and an iteration `inaccurate`.
struct SolverStep {
  enum class Kind : std::uint8_t {
    lu,            ///< As getrf.
    lu_solve,      ///< As getrs.
    cholesky,      ///< As potrf, on the lower half. The upper may be spoilt.
    qr,            ///< As geqrf.
    form_q,        ///< As orgqr.
    eigenvectors,  ///< As syevd, given both halves. The vectors replace A.
    /// A = B diag(list) V^H, for an A that is not wide. B is square or shaped like A, which is
    /// spoilt. It is `inaccurate` near a loss of rank.
    polar_svd,
    /// As geev, with the right vectors in V, at any length. A real A's list holds the real parts
    /// and then the imaginary ones. A becomes its Schur form.
    general_eigenvectors,
  };

  Kind kind = Kind::lu;
  View a = no_array;
  View list = no_array;
  View b = no_array;
  View v = no_array;
  Transpose transpose = Transpose::none;
  Uplo uplo = Uplo::lower;  ///< An eigenproblem's, which sets the end that its reduction starts at.

  bool is_svd() const { return kind == Kind::polar_svd; }
  bool iterates() const { return kind >= Kind::eigenvectors; }
};

/// What a device finds in the columns of a matrix. A column's size is the sum of the magnitudes of
/// its real and imaginary parts. Sizes are kept as bits, which are ordered as they are, with NaN
/// above all. It starts as zeros.
struct Findings {
  std::uint64_t largest_size = 0;
  std::uint64_t smallest_size_inverted = 0;  ///< Of those that are not zero, with each bit flipped.
  int weak_pivot = 0;
};

/// The call is `rejected` unless each column of `data`, taken within `part`, passes.
struct Check {
  View data;
  Triangle part{};
  /// Bounds on its size, unless that is zero. By default it must only be finite.
  double least_size = 0;
  double most_size = std::numeric_limits<double>::max();
  /// The least that its element on the diagonal may be, as a share of its Euclidean length.
  double least_pivot = 0;
  /// How many times the size of one column may be that of another.
  double most_spread = std::numeric_limits<double>::infinity();

  bool accepts(const Findings& findings) const;
};

/// The call is `inaccurate` unless, within `part`, the longest row of `actual` - `expected` is at
/// most `tolerance` times as long as the longest of `expected`.
struct Compare {
  View actual;
  View expected;
  double tolerance = 0;
  Triangle part{};

  /// Given the squares of the two lengths.
  bool accepts(double difference, double size) const;
};

/// The call is `inaccurate` unless each reflector I - t v v^H, stored as by geqrf, is unitary:
/// 2 Re t and |t|^2 v^H v differ by at most `tolerance`.
struct CheckReflectors {
  View a;
  View factors;
  double tolerance = 0;
};

/// Sets the elements of `data` within `part` to those of the identity matrix times `scale`.
struct Identity {
  View data;
  Triangle part{};
  double scale = 1;
};

/// Fills a matrix with `fixed_noise`.
struct FillProbes {
  View data;
};

/// Adds `fixed_noise` to a matrix, times `share` of the size of its largest column.
struct Perturb {
  View data;
  double share = 0;
};

/// Y = A diag(weights) X, summed in double precision. A is zero outside `part` as stored.
struct ThinProduct {
  /// X and Y have this many.
  static constexpr int columns = 4;

  Factor a;
  Triangle part{};
  bool unit = false;        ///< A's diagonal is all ones.
  View weights = no_array;  ///< Real. Without them, all are one.
  View x = no_array;
  View y = no_array;
};

/// Copies a matrix, with its rows interchanged as the pivots say. If one is out of range, the copy
/// has a NaN.
struct Permute {
  View from;
  View pivots;
  View to;
};

/// One of the kernels in core/lapack/kernels/, with its arguments. `kernel_call` makes one.
struct KernelCall {
  int number = 0;
  bool judges = false;
  Index teams = 1;
  Index rounds = 1;  ///< Each starts when all teams have ended the one before.
  std::array<View, 5> arrays{no_array, no_array, no_array, no_array, no_array};
  std::array<double, 5> numbers{};
};

#ifdef __CUDACC__
#define UPDRAFT_ALSO_ON_GPU __host__ __device__
#else
#define UPDRAFT_ALSO_ON_GPU
#endif

/// A pseudo-random number between -1 and 1 for each place in a matrix, the same in every run. It is
/// the output function of SplitMix64.
UPDRAFT_ALSO_ON_GPU inline double fixed_noise(Index row, Index column) {
  auto bits = static_cast<std::uint64_t>(row + (column << 32) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>(static_cast<std::int64_t>(bits ^ (bits >> 31))) * 0x1p-63;
}

}  // namespace updraft
