#pragma once

#include <span>

#include "core/lapack/call.hpp"

namespace updraft {

/// Whether a call's pivots are read before it starts.
inline bool reads_pivots(const Lapack& call) {
  return call.is_given_pivots || call.pivoting == Pivoting::columns;
}

/// Whether a device can take those: interchanges that the factorisation could have given, or no
/// column that must stay at the front.
bool are_ordinary_pivots(const Lapack& call, std::span<const Index> pivots);

}  // namespace updraft
