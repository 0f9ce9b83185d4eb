#pragma once

// Ops with no memory behind them, for code that looks only at shapes.

#include "core/op.hpp"

namespace updraft::test {

inline Gemm imagined_gemm(Precision precision, Index m, Index n, Index k, Scalar beta = 0) {
  return {1,
          {View::matrix(Address{1} << 44, precision, m, k, m)},
          {View::matrix(Address{2} << 44, precision, k, n, k)},
          beta,
          View::matrix(Address{3} << 44, precision, m, n, m)};
}

inline Fft imagined_fft(Index points, Index batch) {
  const View in = View::matrix(Address{1} << 44, Precision::z, points, batch, points);
  return {1, true, in, in.packed_at(Address{2} << 44)};
}

}  // namespace updraft::test
