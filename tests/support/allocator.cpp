#include "tests/support/allocator.hpp"

#include <dlfcn.h>

#include <stdexcept>

#include "core/foreign_call.hpp"

namespace updraft::test {
namespace {

/// It looks the driver's functions up, so that the tests build without a toolkit.
class CudaAllocator final : public Allocator {
 public:
  CudaAllocator() {
    driver("cuInit", 0);
    driver("cuDevicePrimaryCtxRetain", &context_, 0);
    driver("cuCtxSetCurrent", context_);
  }

  Address allocate(Memory memory, Index bytes) override {
    constexpr int attach_global = 1;
    Address address = 0;
    if (memory == Memory::pinned) driver("cuMemAllocHost_v2", &address, bytes);
    if (memory == Memory::managed) driver("cuMemAllocManaged", &address, bytes, attach_global);
    if (memory == Memory::device) driver("cuMemAlloc_v2", &address, bytes);
    return address;
  }

  void copy(Address to, Address from, Index bytes) override { driver("cuMemcpy", to, from, bytes); }

  Index device_bytes_in_use() override {
    Index free_bytes = 0;
    Index total_bytes = 0;
    driver("cuMemGetInfo_v2", &free_bytes, &total_bytes);
    return total_bytes - free_bytes;
  }

  void while_recording(bool on_blocking_stream, const std::function<void()>& action) override {
    // In this mode, any thread's careless call to CUDA spoils the recording.
    constexpr int capture_globally = 0;
    void* stream = nullptr;
    void* graph = nullptr;
    void* current = nullptr;
    driver("cuStreamCreate", &stream, on_blocking_stream ? 0 : 1);
    driver("cuStreamBeginCapture_v2", stream, capture_globally);
    action();
    driver("cuStreamEndCapture", stream, &graph);
    driver("cuCtxGetCurrent", &current);
    if (current != context_) throw std::runtime_error("the context has changed");
  }

 private:
  void* context_ = nullptr;

  template <class... Arguments>
  static void driver(const char* name, Arguments... arguments) {
    if (call<int>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name), arguments...) != 0) {
      throw std::runtime_error(name);
    }
  }
};

}  // namespace

Allocator& allocator_for(const char* module) {
  if (module != nullptr) {
    return *call<Allocator*>(dlsym(dlopen(module, RTLD_NOW), "updraft_backend_allocator"));
  }
  static CudaAllocator cuda;
  return cuda;
}

}  // namespace updraft::test
