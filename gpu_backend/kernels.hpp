#pragma once

// Our own kernels. With them every level-3 routine reduces to gemm, the only cuBLAS routine whose
// precision no environment variable can lower.

#include <cuda_runtime_api.h>

#include "core/matrix_ops.hpp"

namespace updraft {

cudaError_t launch(const Blend& blend, cudaStream_t stream);

/// The order is at most `Device::triangular_order`.
cudaError_t launch(const Triangular& op, cudaStream_t stream);

}  // namespace updraft
