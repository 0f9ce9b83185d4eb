#pragma once

namespace updraft {

/// The first value of each of CBLAS's enumerations. The rest follow in the order of the comments.
constexpr int cblas_row_major = 101;     ///< Column-major.
constexpr int cblas_no_transpose = 111;  ///< Transpose, conjugate transpose.
constexpr int cblas_upper = 121;         ///< Lower.
constexpr int cblas_non_unit = 131;      ///< Unit.
constexpr int cblas_left = 141;          ///< Right.

}  // namespace updraft
