#include "shim/python/wrapped_call.hpp"

#include <memory>
#include <utility>

#include "core/lapack/wrappers/wrapper.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/abi/reentry.hpp"

namespace updraft {
namespace {

/// The one that this thread's original code is running.
constinit thread_local CallRecord* declined_call = nullptr;

/// The routine alone needs less memory, and thresholds may be set for its parts.
bool leaves_it_to_inner_calls(Reason cpu_reason) {
  return cpu_reason == Reason::memory || cpu_reason == Reason::threshold;
}

CpuTraits traits_of_lapack(const void* caller) {
  const BlasPreferences preferences{.library = {}, .calibrated_library = calibrated_blas()};
  for (const std::string_view prefix : {"scipy_", ""}) {
    for (const std::string_view suffix : {"_64_", "_"}) {
      const RoutineName name{{prefix, suffix}, {Operation::getrf}};
      if (find_displaced_symbol(name.text().c_str(), caller).address != nullptr)
        return find_lapack_provider(name, caller, preferences).traits;
    }
  }
  return {};
}

}  // namespace

const CpuTraits* describe_cpu(const void* caller) noexcept try {
  const ThreadStateGuard guard;
  const SignalsBlocked blocked;
  return new CpuTraits(traits_of_lapack(caller));
} catch (const std::exception&) {
  return nullptr;
}

bool offer_wrapped(const Lapack& call, const CpuTraits* cpu) noexcept try {
  if (inside_cpu_library || cpu == nullptr) return false;
  const ThreadStateGuard guard;
  const int threads = cpu->count_threads != nullptr ? cpu->count_threads() : 0;
  auto record = std::make_unique<CallRecord>();
  *record = offer({call.routine, call, true, threads, cpu->identity, wrapper_seconds(call)}, {});
  if (record->cpu_reason && !leaves_it_to_inner_calls(*record->cpu_reason)) {
    declined_call = record.release();
    inside_cpu_library = true;
    return false;
  }
  record->is_counted &= record->is_done;
  conclude(*record);
  return record->is_done;
} catch (const std::bad_alloc&) {
  return false;
}

void conclude_wrapped() noexcept {
  inside_cpu_library = false;
  const std::unique_ptr<CallRecord> record(std::exchange(declined_call, nullptr));
  if (record) conclude(*record);
}

}  // namespace updraft
