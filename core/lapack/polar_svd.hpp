#pragma once

#include "core/lapack/decompositions.hpp"

namespace updraft {

/// The SVD of a square A of any rank, not yet verified. With A = W H for a unitary W and
/// H = V diag(values) V^H, U is W V (Nakatsukasa and Higham, 2013).
Svd svd_by_polar_decomposition(Steps& steps, const View& a);

}  // namespace updraft
