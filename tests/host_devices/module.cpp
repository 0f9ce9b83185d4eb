// The host devices as a back-end module, set up by the UPDRAFT_TEST_ variables.

#include <climits>
#include <cstdlib>

#include "tests/host_devices/host_backend.hpp"

namespace updraft {
namespace {

test::HostBackend& the_backend() {
  const auto number = [](const char* variable, int otherwise) {
    const char* text = std::getenv(variable);
    return text != nullptr ? std::atoi(text) : otherwise;
  };
  static auto* backend = new test::HostBackend(
      {.devices = number("UPDRAFT_TEST_DEVICES", 1),
       .fail_at = number("UPDRAFT_TEST_FAIL_AT", 0),
       .fail_after_bytes_down = number("UPDRAFT_TEST_FAIL_AFTER_MIB", INT_MAX) * mebibyte,
       .double_precision_rate = 1e9 * number("UPDRAFT_TEST_FP64_GFLOPS", 30000)});
  return *backend;
}

}  // namespace

Backend* updraft_backend_7() { return &the_backend(); }

test::Allocator* test::updraft_backend_allocator() { return &the_backend().memory; }

}  // namespace updraft
