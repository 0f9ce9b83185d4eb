#pragma once

#include "core/lapack/description.hpp"

namespace updraft {

/// Routines of one kind have the same bottleneck, and so share what calibration finds.
enum class LapackKind : std::uint8_t {
  uncalibrated,   ///< It is made of BLAS alone.
  factorisation,  ///< Panels, with products between them.
  reduction,      ///< Much of its work is in products with a vector.
  schur,          ///< QR iteration on a Hessenberg matrix.
};

template <class T>
struct ByLapackKind {
  std::array<T, static_cast<int>(LapackKind::schur) + 1> values{};

  T& operator[](LapackKind kind) { return values[static_cast<int>(kind)]; }
  const T& operator[](LapackKind kind) const { return values[static_cast<int>(kind)]; }
};

inline LapackKind kind_of(const Lapack& call) {
  if (call.applies_factors || call.routine.belongs_to_r()) return LapackKind::uncalibrated;
  if (call.routine.operation == Operation::geev || call.routine.operation == Operation::geevx)
    return LapackKind::schur;
  const LapackCost cost = cost_of(call);
  return cost.reduction_reads > 0 || cost.level2_flops > 0 ? LapackKind::reduction
                                                           : LapackKind::factorisation;
}

}  // namespace updraft
