#include <new>

#include "gpu_backend/cuda_device.hpp"

namespace updraft {
namespace {

class CudaBackend final : public Backend {
 public:
  Status count_devices(int& count) override {
    int driver_version = 0;
    UPDRAFT_TRY(cudaDriverGetVersion, &driver_version);
    if (driver_version == 0) return {Status::Code::no_device};
    UPDRAFT_TRY(cudaGetDeviceCount, &count);
    return {};
  }

  Status open(int ordinal, Device*& device) override {
    auto* opened = new (std::nothrow) CudaDevice;
    if (opened == nullptr) return {Status::Code::failed, "starting the GPU", "out of host memory"};
    device = opened;
    return opened->open(ordinal);
  }
};

constinit CudaBackend backend;

}  // namespace

Backend* updraft_backend_1() { return &backend; }

}  // namespace updraft
