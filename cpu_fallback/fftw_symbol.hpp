#pragma once

#include "core/precision.hpp"
#include "cpu_fallback/symbol.hpp"

namespace updraft {

using FftwSymbol = CpuSymbol<void*>;

constexpr FftwSymbol fftw_symbol(Precision precision, const char* name) {
  if (is_double(precision)) return {name, {"libfftw3.so.3", "libfftw3.so"}};
  return {name, {"libfftw3f.so.3", "libfftw3f.so"}};
}

/// The threads that a plan made now will use; zero if FFTW does not say.
int fftw_planner_threads(Precision precision);

}  // namespace updraft
