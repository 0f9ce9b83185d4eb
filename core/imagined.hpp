#pragma once

// Ops with no memory behind them, for code that looks only at shapes.

#include <vector>

#include "core/lapack/description.hpp"
#include "core/op.hpp"

namespace updraft {

/// More than any machine holds, so that imagined arrays never overlap.
constexpr Index most_imagined_bytes = Index{1} << 44;
constexpr Address imagined_address(int array) { return array * most_imagined_bytes; }

inline Product imagined_gemm(Precision precision, Index m, Index n, Index k, Scalar beta = 0) {
  return {1,
          {View::matrix(imagined_address(1), precision, m, k, m)},
          {View::matrix(imagined_address(2), precision, k, n, k)},
          beta,
          View::matrix(imagined_address(3), precision, m, n, m)};
}

/// With `sides` right-hand sides if it takes any, and with all vectors, the thin ones of an SVD, or
/// the right ones of a general matrix. Reflectors, of which there are n, are applied from the left.
inline Lapack imagined_lapack(Routine routine, Index m, Index n, Index sides) {
  const Index order = std::min(m, n);
  const Index longer = std::max(m, n);
  return std::get<Lapack>(describe(LapackArguments{
      .routine = routine,
      .jobz = 'V',
      .jobu = 'S',
      .jobvt = 'S',
      .jobvr = 'V',
      .uplo = 'L',
      .m = m,
      .n = takes(routine, LapackParameter::side) ? sides : n,
      .k = order,
      .nb = std::min<Index>(order, 32),
      .nrhs = sides,
      .a = {imagined_address(1), m},
      .b = {imagined_address(2), longer},
      .list = imagined_address(3),
      .pivots = imagined_address(6),
      .left = {imagined_address(4), m},
      .right = {imagined_address(5), order},
      .extras = {{{imagined_address(7), m}, {imagined_address(8), m}, {imagined_address(9), m}}},
      .counts = imagined_address(10)}));
}

/// Dense transforms, out of place. The first extent varies fastest. Only an r2r has a `kind`.
inline Fft imagined_fft(Operation operation, const std::vector<Index>& extents, Index batch = 1,
                        Precision complex = Precision::z, R2rKind kind = {}) {
  View full{.precision = complex};
  for (const Index extent : extents) full.axes[full.rank++].extent = extent;
  if (batch > 1) full.axes[full.rank++].extent = batch;
  View spectrum = full;
  if (operation == Operation::r2r) {
    full.precision = real_of(complex);
    return {static_cast<int>(extents.size()),
            true,
            {full.packed_at(imagined_address(1))},
            {full.packed_at(imagined_address(2))},
            Fft::R2r{{kind, kind, kind}}};
  }
  if (operation != Operation::dft) {
    full.precision = real_of(complex);
    spectrum.axes[0].extent = extents[0] / 2 + 1;
  }
  const bool forward = operation != Operation::dft_c2r;
  return {static_cast<int>(extents.size()),
          forward,
          {(forward ? full : spectrum).packed_at(imagined_address(1))},
          {(forward ? spectrum : full).packed_at(imagined_address(2))}};
}

inline Fft imagined_fft(Index points, Index batch) {
  return imagined_fft(Operation::dft, {points}, batch);
}

}  // namespace updraft
