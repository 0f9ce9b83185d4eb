#include "cpu_fallback/fftw_symbol.hpp"

#include <string>

namespace updraft {

// These names are in FFTW's separate thread library, which may be loaded at any time.
int fftw_planner_threads(Precision precision) {
  const std::string prefix = is_double(precision) ? "fftw_" : "fftwf_";
  if (void* count = find_loaded_symbol((prefix + "planner_nthreads").c_str())) {
    return reinterpret_cast<int (*)()>(count)();
  }
  const bool threaded_before_3_3_9 =
      find_loaded_symbol((prefix + "plan_with_nthreads").c_str()) != nullptr;
  return threaded_before_3_3_9 ? 0 : 1;
}

}  // namespace updraft
