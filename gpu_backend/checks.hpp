#pragma once

// LAPACK's ops that measure a matrix. Each that gives a verdict, or perturbs, needs `verdict_bytes`
// of workspace.

#include "gpu_backend/verdict.hpp"

namespace updraft {

/// What a kernel that judges has concluded. It starts as zeros, which is `ok`.
struct KernelVerdict {
  Status::Code code;
  Range counted;
};

cudaError_t launch(const KernelCall& call, KernelVerdict* verdict, cudaStream_t stream);

Status run(const Check& check, Address workspace, cudaStream_t stream);
Status run(const Compare& compare, Address workspace, cudaStream_t stream);
Status run(const CheckReflectors& check, Address workspace, cudaStream_t stream);
Status run(const KernelCall& call, Address workspace, cudaStream_t stream);
Status run(const Perturb& perturb, Address workspace, cudaStream_t stream);

}  // namespace updraft
