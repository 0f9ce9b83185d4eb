#pragma once

// What decompositions are verified with. A few fixed pseudo-random vectors, the probes X, go
// through both sides of each defining equation. That reads each matrix once or twice, and needs no
// copy of A.

#include "core/lapack/steps.hpp"

namespace updraft {

constexpr Index probe_count = ThinProduct::columns;

/// A pivot that has cancelled to within this many roundings might be zero, or negative, on the CPU.
constexpr double roundings_of_noise = 32;

/// A row of E X is about as long as that row of the error E. So for a longer side of n, this allows
/// about 8 n roundings in the largest row sum, where LAPACK's own testers allow 30 n. Sound results
/// are within a quarter of it.
double tolerance_for(const View& a);
/// LU's growth, and QR's equal roundings in a matrix of equal entries, add up column by column.
double tolerance_with_growth(const View& a);
/// How far rounding may move an eigenvalue or a singular value, as a share of the largest.
double noise_in_values(const View& a);

View probes(Steps& steps, Index length);
View times(Steps& steps, ThinProduct product, const View& x);

}  // namespace updraft
