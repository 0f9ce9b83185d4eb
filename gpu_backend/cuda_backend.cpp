#include <atomic>
#include <cstdio>

#include "core/nothrow_backend.hpp"
#include "gpu_backend/cuda_device.hpp"
#include "gpu_backend/driver.hpp"

namespace updraft {
namespace {

/// The driver's own function, since the runtime's would start a GPU.
decltype(&cuPointerGetAttributes) pointer_query() {
  static constinit std::atomic<decltype(&cuPointerGetAttributes)> found = nullptr;
  if (found == nullptr) found = UPDRAFT_DRIVER(cuPointerGetAttributes);
  return found;
}

/// Any driver of a major version runs what any toolkit of that version built.
constexpr int major_version(int version) { return version / 1000; }

Status too_old(int driver_version) {
  static const auto reason = [&] {
    std::array<char, 96> text{};
    std::snprintf(
        text.data(), text.size(), "the driver is for CUDA %d.%d, and this build needs CUDA %d",
        major_version(driver_version), driver_version % 1000 / 10, major_version(CUDART_VERSION));
    return text;
  }();
  return {Status::Code::failed, "starting CUDA", reason.data()};
}

class CudaBackend final : public Backend {
 public:
  Status count_devices(int& count) override {
    int driver_version = 0;
    UPDRAFT_TRY(cudaDriverGetVersion, &driver_version);
    if (driver_version == 0) return {Status::Code::no_device};
    if (major_version(driver_version) < major_version(CUDART_VERSION))
      return too_old(driver_version);
    UPDRAFT_TRY(cudaGetDeviceCount, &count);
    return {};
  }

  Status open(int ordinal, Arithmetic arithmetic, Device*& device) override {
    auto* opened = new CudaDevice;
    device = opened;
    return opened->open(ordinal, arithmetic);
  }

  Location locate(const View& operand) override {
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = 0;
    CUdeviceptr start = 0;
    std::size_t bytes = 0;
    std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                     CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, names.size()> values{&type, &managed, &ordinal, &start, &bytes};
    const auto query = pointer_query();
    if (query == nullptr ||
        query(names.size(), names.data(), values.data(), operand.address) != CUDA_SUCCESS) {
      return {};
    }
    if (managed != 0) return {Memory::managed, ordinal};
    if (type == CU_MEMORYTYPE_DEVICE) return {Memory::device, ordinal};
    const bool within =
        operand.address >= start && operand.address + operand.span_bytes() <= start + bytes;
    return {type == CU_MEMORYTYPE_HOST && within ? Memory::pinned : Memory::pageable};
  }
};

constinit CudaBackend cuda;
constinit NothrowBackend backend(cuda);

}  // namespace

Backend* updraft_backend_12() { return &backend; }

}  // namespace updraft
