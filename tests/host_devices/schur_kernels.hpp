#pragma once

#include "core/lapack/ops.hpp"
#include "tests/support/dense.hpp"

namespace updraft::test {

/// Stores the step's eigenvalues and vectors, and makes `a` its Schur form. False unless it
/// converged.
bool general_eigenproblem(Dense& a, const SolverStep& step);

}  // namespace updraft::test
