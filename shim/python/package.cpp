// What the Python package itself needs beyond updraft.h. Its hooks have files of their own.

#include "core/host_program.hpp"
#include "dispatch/backend_loader.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/python/rebind.hpp"

using namespace updraft;

extern "C" {
#pragma GCC visibility push(default)

/// If memory runs out, the remaining objects simply stay on the CPU.
void updraft_python_rebind() try {
  const ThreadStateGuard guard;
  const SignalsBlocked blocked;
  rebind_loaded_objects();
} catch (const std::bad_alloc&) {
  return;
}

void updraft_python_prefer_cuda_in(const char* const* patterns, std::size_t count) try {
  prefer_cuda_libraries_in({patterns, patterns + count});
} catch (const std::bad_alloc&) {
  return;
}

/// Copies as much of `Report::snapshot` as fits. Returns its whole size, or 0 if memory ran out.
std::size_t updraft_python_report(char* buffer, std::size_t size) {
  const ThreadStateGuard guard;
  const std::string text = report_so_far();
  text.copy(buffer, size);
  return text.size();
}

#pragma GCC visibility pop
}
