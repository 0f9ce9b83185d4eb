#pragma once

#include "core/precision.hpp"
#include "cpu_fallback/call_sites.hpp"

namespace updraft {

/// A function of each caller's own FFTW. It is constant-initialised.
class FftwSymbol {
 public:
  constexpr FftwSymbol(Precision precision, const char* name)
      : precision_(precision), name_(name) {}

  void* resolve(const void* caller) {
    void* const* address = sites_.known(caller);
    return address != nullptr ? *address : bind(caller);
  }

 private:
  void* bind(const void* caller);

  Precision precision_;
  const char* name_;
  CallSites<void*> sites_;
};

/// The threads that a plan made now will use; zero if FFTW does not say.
int fftw_planner_threads(Precision precision);

}  // namespace updraft
