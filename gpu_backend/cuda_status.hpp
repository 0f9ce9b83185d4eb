#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cufft.h>

#include "core/device.hpp"

namespace updraft {

Status checked(cudaError_t error, const char* action);
Status checked(cublasStatus_t error, const char* action);
Status checked(cufftResult error, const char* action);

}  // namespace updraft

/// Calls a CUDA, cuBLAS or cuFFT function, and returns from the caller if it fails.
#define UPDRAFT_TRY(function, ...)                                                         \
  do {                                                                                     \
    const ::updraft::Status status = ::updraft::checked(function(__VA_ARGS__), #function); \
    if (!status.ok()) return status;                                                       \
  } while (false)
