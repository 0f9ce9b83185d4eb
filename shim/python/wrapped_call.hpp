#pragma once

// Offers a routine with its wrapper, in such a way that the routine is not then offered again.

#include "core/lapack/call.hpp"
#include "cpu_fallback/blas_search.hpp"

namespace updraft {

/// Describes for good the library that the code at `caller` uses. Null if memory has run out.
const CpuTraits* describe_cpu(const void* caller) noexcept;

/// True if the results are written. Otherwise the thread runs the original code, whose own calls
/// may be withheld meanwhile, and then concludes it.
bool offer_wrapped(const Lapack& call, const CpuTraits* cpu) noexcept;
void conclude_wrapped() noexcept;

}  // namespace updraft
