#pragma once

#include "gpu_backend/blas.hpp"
#include "gpu_backend/fft_plans.hpp"
#include "gpu_backend/stream.hpp"

namespace updraft {

/// Never destroyed: CUDA may be gone before any destructor of ours could run.
class CudaDevice final : public Device {
 public:
  Status open(int ordinal);

  DeviceInfo info() const override { return info_; }
  Status pin(void* memory, Index bytes) override;
  Status unpin(void* memory) override;
  Status reserve(Index bytes, Address& base) override;
  Status prepare(const Op& op, Index& workspace_bytes) override;
  Status upload(const void* pinned, const View& to) override;
  Status download(const View& from, void* pinned) override;
  Status compute(const Op& op, Address workspace) override;
  Status count_finished(Queue queue, Index& count) override;

 private:
  /// Makes this device the calling thread's.
  cudaError_t select() const;
  Status describe();
  Status copy(const View& to, const View& from, Queue queue);
  Stream& stream(Queue queue) { return streams_[static_cast<int>(queue)]; }

  int ordinal_ = 0;
  DeviceInfo info_;
  void* memory_ = nullptr;
  std::array<Stream, 3> streams_;
  Blas blas_;
  FftPlans fft_plans_;
};

}  // namespace updraft
