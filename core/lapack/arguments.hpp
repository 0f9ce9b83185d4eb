#pragma once

#include <string_view>

#include "core/lapack/call.hpp"
#include "core/matrix_argument.hpp"
#include "core/reason.hpp"

namespace updraft {

/// By LAPACK's own names, where routines agree on them. Only complex routines take `rwork` and
/// `lrwork`, and only real ones `wi`.
enum class LapackParameter : std::uint8_t {
  // The letters come first.
  jobz,
  jobu,
  jobvt,
  jobvl,
  jobvr,
  balanc,
  sense,
  range,
  norm,
  side,
  uplo,
  trans,
  diag,

  itype,
  m,
  n,
  k,
  nb,
  nrhs,
  vl,
  vu,
  il,
  iu,
  rcond,
  anorm,
  a,
  lda,
  b,
  ldb,
  list,
  pivots,
  left,
  ld_left,
  right,
  ld_right,
  first_extra,
  ld_extra,
  second_extra,
  third_extra,
  wi,     ///< It is the third extra array.
  found,  ///< How many eigenvalues were, or a rank, or geevx's ILO.
  ihi,
  isuppz,
  ifail,
  work,
  lwork,
  rwork,
  lrwork,
  iwork,
  liwork,
  unread,
  info,
};

constexpr bool is_letter(LapackParameter parameter) { return parameter <= LapackParameter::diag; }

/// A call to LAPACK in no particular spelling, with its letters in upper case. What the routine
/// does not take has its default, and a leading dimension that it does not take is `m`.
struct LapackArguments {
  Routine routine;
  char jobz = 'N';
  char jobu = 'N';
  char jobvt = 'N';
  char jobvl = 'N';
  char jobvr = 'N';
  char balanc = 'B';
  char sense = 'N';
  char range = 'A';
  char norm = '1';
  char side = 'L';
  char uplo = 0;
  char trans = 'N';
  char diag = 'N';
  Index itype = 1;
  Index m = 0;  ///< The same as n, for a square matrix.
  Index n = 0;
  Index k = 0;
  Index nb = 1;
  Index nrhs = 0;
  double vl = 0;
  double vu = 0;
  Index il = 1;
  Index iu = 0;
  double rcond = -1;
  double anorm = 1;
  MatrixArgument a{};
  MatrixArgument b{};
  Address list = 0;
  Address pivots = 0;  ///< Of 64 bits, as are the counts.
  MatrixArgument left{};
  MatrixArgument right{};
  std::array<MatrixArgument, 3> extras{};
  Address counts = 0;  ///< Room for two.
};

/// Makes a call out of its arguments, and notes why no GPU could take it. It starts with A, which
/// is m by n, or holds k reflectors if the routine takes a side.
class CallBuilder {
 public:
  explicit CallBuilder(const LapackArguments& arguments);

  const LapackArguments& given;
  Lapack call;

  /// The call is `invalid` unless this holds, as reference LAPACK would find.
  void require(bool holds) { is_valid_ &= holds; }
  /// Leaves a valid call to the CPU library.
  void decline(Reason reason) { declined_ = declined_.value_or(reason); }
  std::optional<Reason> refusal() const { return is_valid_ ? declined_ : Reason::invalid; }

  /// Requires that the letter be one of these, and says which.
  std::size_t choice(char letter, std::string_view letters);
  View matrix(const MatrixArgument& stored, Index rows, Index columns);
  /// Even a matrix that is not wanted has a leading dimension.
  View unwanted(const MatrixArgument& stored);

  void take_uplo();
  void take_diag();
  void take_trans();
  /// Of a routine that has no plain transpose of a complex matrix.
  void take_adjoint();
  void take_right_hand_sides();
  void take_list(Precision precision, Index length);
  void take_pivots(Pivoting pivoting, Index length);
  void take_counts(Index length);
  /// The T of geqrt, as the first extra array.
  void take_block_triangles(Index reflectors);

 private:
  bool is_valid_ = true;
  std::optional<Reason> declined_;
};

}  // namespace updraft
