#include "tests/support/backend_under_test.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

namespace updraft::test {

std::filesystem::path built(const std::filesystem::path& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / name;
}

bool testing_cuda() { return std::getenv("UPDRAFT_TEST_CUDA") != nullptr; }

std::filesystem::path module_under_test() {
  return built(testing_cuda() ? "libupdraft_cuda.so" : "tests/libupdraft_host_devices.so");
}

bool has_gpu() {
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr || !exists(module_under_test())) return false;
  int count = 0;
  return backend_under_test().count_devices(count).code != Status::Code::no_device;
}

Backend& backend_under_test() {
  void* module = dlopen(module_under_test().c_str(), RTLD_NOW);
  if (module == nullptr) throw std::runtime_error(dlerror());
  return *reinterpret_cast<decltype(&updraft_backend_12)>(dlsym(module, backend_entry_name))();
}

}  // namespace updraft::test
