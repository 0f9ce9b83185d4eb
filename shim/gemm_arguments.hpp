#pragma once

#include <optional>

#include "core/op.hpp"

namespace updraft {

/// A gemm call as the program made it, in any spelling, and not yet checked.
struct GemmArguments {
  struct Matrix {
    const void* data = nullptr;
    Index ld = 0;
  };

  Precision precision = Precision::d;
  bool row_major = false;
  std::optional<Transpose> transpose_a;  ///< Empty if the flag is not a standard one.
  std::optional<Transpose> transpose_b;
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Scalar alpha;
  Matrix a;
  Matrix b;
  Scalar beta;
  Matrix c;
};

/// The call as an op. Nothing comes back for one that is invalid, has no product to form, or writes
/// over its own factors: CPU libraries differ on those, and the program relies on its own.
std::optional<Gemm> describe(GemmArguments call);

}  // namespace updraft
