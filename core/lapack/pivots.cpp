#include "core/lapack/pivots.hpp"

#include <algorithm>

namespace updraft {

bool are_ordinary_pivots(const Lapack& call, std::span<const Index> pivots) {
  if (call.pivoting == Pivoting::columns)
    return std::ranges::count(pivots, 0) == std::ssize(pivots);
  const Index order = std::ssize(pivots);
  // Those of an upper half run from its end.
  const bool is_reversed = call.uplo == Uplo::upper;
  const auto at = [&](Index turn) { return pivots[is_reversed ? order - 1 - turn : turn]; };
  for (Index turn = 0; turn < order; ++turn) {
    const Index pivot = at(turn);
    if (pivot < -order || pivot > order || pivot == 0) return false;
    if (pivot < 0 && (call.pivoting == Pivoting::rows || ++turn == order || at(turn) != pivot))
      return false;
    if ((is_reversed ? order + 1 - std::abs(pivot) : std::abs(pivot)) <= turn) return false;
  }
  return true;
}

}  // namespace updraft
