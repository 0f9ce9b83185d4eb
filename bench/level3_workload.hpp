#pragma once

#include "bench/case.hpp"

namespace updraft::bench {

/// Seconds for one call through its Fortran name, since NVBLAS has no other. Spot-checks the
/// answer.
double time_level3(const Case& shape);

}  // namespace updraft::bench
