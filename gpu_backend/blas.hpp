#pragma once

#include "gpu_backend/cuda_status.hpp"

namespace updraft {

/// cuBLAS on one stream, always in full precision.
class Blas {
 public:
  Status create(cudaStream_t stream);
  Status run(const Product& gemm);

 private:
  cublasHandle_t handle_ = nullptr;
};

}  // namespace updraft
