#pragma once

#include "cpu_fallback/blas_name.hpp"
#include "shim/blas/signature.hpp"

namespace updraft {

/// The position of an invalid call's first illegal argument, as xerbla is told it. It counts from
/// one as in the Fortran interface, so that CBLAS's layout is at zero.
int find_illegal_argument(const RoutineName& name, const Frame& frame, IntegerWidth width);

}  // namespace updraft
