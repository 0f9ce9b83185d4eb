#include "cpu_fallback/fftw_symbol.hpp"

#include <string>

#include "core/host_program.hpp"
#include "cpu_fallback/search.hpp"

namespace updraft {
namespace {

using ThreadCounter = int (*)();

/// These names are in FFTW's separate thread library.
ThreadCounter find_thread_counter(const std::string& prefix) {
  if (void* counter = find_loaded_symbol((prefix + "planner_nthreads").c_str())) {
    return reinterpret_cast<ThreadCounter>(counter);
  }
  const bool threaded_before_3_3_9 =
      find_loaded_symbol((prefix + "plan_with_nthreads").c_str()) != nullptr;
  return threaded_before_3_3_9 ? +[] { return 0; } : +[] { return 1; };
}

/// The search is slow, so it is repeated only after a library has been loaded.
struct LastSearch {
  std::atomic<std::uint64_t> libraries = 0;
  std::atomic<ThreadCounter> counter = nullptr;
};

constinit std::array<LastSearch, 2> last_searches;

}  // namespace

void* FftwSymbol::bind(const void* caller) {
  const ThreadStateGuard guard;
  const auto defaults = is_double(precision_) ? DefaultLibraries{"libfftw3.so.3", "libfftw3.so"}
                                              : DefaultLibraries{"libfftw3f.so.3", "libfftw3f.so"};
  auto [address, validity] = find_displaced_symbol(name_, caller);
  if (address == nullptr) address = find_loaded_symbol(name_);
  if (address == nullptr) address = load_symbol(name_, defaults);
  if (address == nullptr) report_missing(name_, defaults);
  sites_.remember(caller, validity, address);
  return address;
}

int fftw_planner_threads(Precision precision) {
  LastSearch& last = last_searches[is_double(precision) ? 1 : 0];
  if (const std::uint64_t libraries = libraries_ever_loaded(); libraries != last.libraries) {
    last.counter = find_thread_counter(is_double(precision) ? "fftw_" : "fftwf_");
    last.libraries = libraries;
  }
  return last.counter.load()();
}

}  // namespace updraft
