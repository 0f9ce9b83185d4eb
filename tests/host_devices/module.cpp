// The host devices as a back-end module, set up by the UPDRAFT_TEST_ variables.

#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <map>
#include <string_view>
#include <thread>

#include "core/nothrow_backend.hpp"
#include "tests/host_devices/host_backend.hpp"
#include "tests/host_devices/intercepted_backend.hpp"
#include "tests/host_devices/wrong_results.hpp"

namespace updraft {
namespace {

int number(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atoi(text) : otherwise;
}

std::optional<DeviceCall> call_named_in(const char* variable) {
  using enum DeviceCall;
  const std::map<std::string_view, DeviceCall> calls{{"count_devices", count_devices},
                                                     {"open", open},
                                                     {"pin", pin},
                                                     {"reserve", reserve},
                                                     {"allocate", allocate},
                                                     {"prepare", prepare},
                                                     {"copy", copy},
                                                     {"compute", compute},
                                                     {"count_finished", count_finished}};
  const char* name = std::getenv(variable);
  return name != nullptr ? std::optional(calls.at(name)) : std::nullopt;
}

void hang() {
  for (;;) pause();
}

/// Like CUDA, it starts a thread that never ends, and has an exit handler that waits for the GPU.
test::Interceptor faults() {
  if (number("UPDRAFT_TEST_DRIVER_THREAD", 0) != 0) std::thread(hang).detach();
  return [hangs_in = call_named_in("UPDRAFT_TEST_HANG_IN"),
          throws_in = call_named_in("UPDRAFT_TEST_THROW_IN"),
          hangs_exit = number("UPDRAFT_TEST_HANG_EXIT", 0) != 0](int ordinal, DeviceCall call) {
    if (call == throws_in) throw std::bad_alloc();
    if (call == hangs_in && ordinal <= 0) {
      if (hangs_exit) std::atexit(hang);
      hang();
    }
    return std::optional<Status>();
  };
}

struct Module {
  test::HostBackend host{
      {.devices = number("UPDRAFT_TEST_DEVICES", 1),
       .fail_at = number("UPDRAFT_TEST_FAIL_AT", 0),
       .fail_after_bytes_down = number("UPDRAFT_TEST_FAIL_AFTER_MIB", INT_MAX) * mebibyte,
       .double_precision_rate = 1e9 * number("UPDRAFT_TEST_FP64_GFLOPS", 30000),
       .falsify = test::wrong_results(number("UPDRAFT_TEST_WRONG_RESULTS", 0))}};
  test::InterceptedBackend faulty{host, faults()};
  NothrowBackend exported{faulty};
};

Module& the_module() {
  static auto* module = new Module;
  return *module;
}

}  // namespace

Backend* updraft_backend_12() try { return &the_module().exported; } catch (const std::exception&) {
  return nullptr;
}

test::Allocator* test::updraft_backend_allocator() { return &the_module().host.memory; }

}  // namespace updraft
