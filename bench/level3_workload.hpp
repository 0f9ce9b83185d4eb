#pragma once

#include "bench/case.hpp"

namespace updraft::bench {

/// Through its Fortran name, since NVBLAS has no other. The error is the largest in a sample of
/// entries, over the size of a typical one in a gemm. It ends the process if `checks` and it is
/// more than that of full precision. `await_others` precedes each call, and is not timed.
Measurement time_level3(
    const Case& shape, bool checks, void (*await_others)() = [] {});

}  // namespace updraft::bench
