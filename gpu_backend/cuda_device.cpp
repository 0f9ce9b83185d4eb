#include "gpu_backend/cuda_device.hpp"

#include <algorithm>
#include <string_view>

namespace updraft {

cudaError_t CudaDevice::select() const {
  // Otherwise our calls would fail, and spoil the capture, while the program records a CUDA graph.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  const cudaError_t error = cudaSetDevice(ordinal_);
  return error != cudaSuccess ? error : cudaThreadExchangeStreamCaptureMode(&mode);
}

Status CudaDevice::open(int ordinal) {
  ordinal_ = ordinal;
  if (const Status status = checked(select(), "starting the GPU"); !status.ok()) return status;
  for (Stream& each : streams_) {
    if (const Status status = each.create(); !status.ok()) return status;
  }
  fft_plans_.attach(stream(Queue::compute).handle());
  const Status status = blas_.create(stream(Queue::compute).handle());
  return status.ok() ? describe() : status;
}

Status CudaDevice::describe() {
  cudaDeviceProp properties{};
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  int kilohertz = 0;
  int single_to_double = 1;
  UPDRAFT_TRY(cudaGetDeviceProperties, &properties, ordinal_);
  UPDRAFT_TRY(cudaMemGetInfo, &free_bytes, &total_bytes);
  UPDRAFT_TRY(cudaDeviceGetAttribute, &kilohertz, cudaDevAttrClockRate, ordinal_);
  UPDRAFT_TRY(cudaDeviceGetAttribute, &single_to_double,
              cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal_);
  std::string_view(properties.name).copy(info_.name.data(), info_.name.size() - 1);
  info_.free_bytes = static_cast<Index>(free_bytes);
  const bool half_width = properties.major * 10 + properties.minor <= 80;
  const double multiply_adds = properties.multiProcessorCount * (half_width ? 64.0 : 128.0);
  info_.rates.single_precision = 2e3 * multiply_adds * kilohertz;
  info_.rates.double_precision = info_.rates.single_precision / std::max(1, single_to_double);
  return {};
}

Status CudaDevice::pin(void* memory, Index bytes) {
  UPDRAFT_TRY(select);
  UPDRAFT_TRY(cudaHostRegister, memory, bytes, cudaHostRegisterPortable);
  return {};
}

Status CudaDevice::unpin(void* memory) {
  UPDRAFT_TRY(select);
  UPDRAFT_TRY(cudaHostUnregister, memory);
  return {};
}

Status CudaDevice::reserve(Index bytes, Address& base) {
  UPDRAFT_TRY(select);
  UPDRAFT_TRY(cudaFree, memory_);
  memory_ = nullptr;
  UPDRAFT_TRY(cudaMalloc, &memory_, bytes);
  base = address_of(memory_);
  return {};
}

Status CudaDevice::prepare(const Op& op, Index& workspace_bytes) {
  workspace_bytes = 0;
  const auto* fft = std::get_if<Fft>(&op);
  if (fft == nullptr) return {};
  UPDRAFT_TRY(select);
  return fft_plans_.prepare(*fft, workspace_bytes);
}

Status CudaDevice::upload(const void* pinned, const View& to) {
  return copy(to, to.packed_at(address_of(pinned)), Queue::upload);
}

Status CudaDevice::download(const View& from, void* pinned) {
  return copy(from.packed_at(address_of(pinned)), from, Queue::download);
}

Status CudaDevice::copy(const View& to, const View& from, Queue queue) {
  const auto kind = queue == Queue::upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  void* target = pointer_to(to.address);
  const void* source = pointer_to(from.address);
  cudaStream_t handle = stream(queue).handle();
  UPDRAFT_TRY(select);
  if (to.is_dense() && from.is_dense()) {
    UPDRAFT_TRY(cudaMemcpyAsync, target, source, to.bytes(), kind, handle);
  } else {
    const Index size = element_bytes(to.precision);
    UPDRAFT_TRY(cudaMemcpy2DAsync, target, to.ld() * size, source, from.ld() * size,
                to.rows() * size, to.columns(), kind, handle);
  }
  return stream(queue).end_operation();
}

Status CudaDevice::compute(const Op& op, Address workspace) {
  UPDRAFT_TRY(select);
  const auto* gemm = std::get_if<Gemm>(&op);
  const Status status =
      gemm != nullptr ? blas_.run(*gemm) : fft_plans_.run(std::get<Fft>(op), workspace);
  return status.ok() ? stream(Queue::compute).end_operation() : status;
}

Status CudaDevice::count_finished(Queue queue, Index& count) {
  UPDRAFT_TRY(select);
  return stream(queue).count_finished(count);
}

}  // namespace updraft
