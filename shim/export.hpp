#pragma once

/// Starts the definition of a standard BLAS or FFTW function.
#define UPDRAFT_EXPORT extern "C" [[gnu::visibility("default")]]

/// A code address in whoever called the exported function.
#define UPDRAFT_CALLER __builtin_return_address(0)

namespace updraft {

/// Calls a CPU library's function, whose parameters are the types of `arguments`.
template <class Result, class... Arguments>
Result call(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

}  // namespace updraft
