#pragma once

#include <cusolverDn.h>

#include <vector>

#include "gpu_backend/cuda_status.hpp"

namespace updraft {

/// cuSOLVER on one stream, and the checks around it. The library is loaded at first need, since it
/// brings 300 MB that a program with no LAPACK should not wait for.
class Solver {
 public:
  /// Each step's verdict comes first in the workspace.
  static constexpr Index verdict_bytes = 256;

  void attach(cudaStream_t stream) { stream_ = stream; }

  Status prepare(const SolverStep& step, Index& workspace_bytes);
  Status run(const SolverStep& step, Address workspace);
  Status run(const Check& check, Address workspace);

 private:
  /// An SVD is tried by the polar method, and then by QR iteration. Other steps have only one.
  enum class Method : std::uint8_t { fastest, surest };

  struct Workspace {
    void* device = nullptr;
    std::size_t device_bytes = 0;
    void* host = nullptr;
    std::size_t host_bytes = 0;
    int* verdict = nullptr;  ///< Null while only the sizes are wanted.
  };

  Status open();
  Status attempt(const SolverStep& step, Method method, Address workspace);
  cusolverStatus_t call(const SolverStep& step, Method method, Workspace& space);
  cusolverStatus_t form_q(const SolverStep& step, Workspace& space) const;
  /// Waits for the stream, and reads the start of the workspace.
  template <class Verdict>
  Status await(Address workspace, Verdict& verdict) const;

  cudaStream_t stream_ = nullptr;
  cusolverDnHandle_t handle_ = nullptr;
  cusolverDnParams_t parameters_ = nullptr;
  std::vector<std::byte> host_workspace_;
  double perturbation_ = 0;  // That the polar SVD made to a matrix that is nearly singular.
};

}  // namespace updraft
