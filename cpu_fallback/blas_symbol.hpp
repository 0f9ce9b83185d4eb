#pragma once

#include <cstdint>

#include "cpu_fallback/symbol.hpp"

namespace updraft {

enum class IntegerWidth : std::uint8_t { unknown, bits32, bits64 };

/// A BLAS routine, with what routing needs to know of the library behind it.
struct BlasFunction {
  explicit BlasFunction(void* address);

  /// The threads that a call would use now; zero if the library does not say.
  int threads() const { return count_threads != nullptr ? count_threads() : 0; }

  void* address;
  IntegerWidth width;  ///< Plain names do not imply 32 bits: Debian's libopenblas64 has them too.
  int (*count_threads)();
};

using BlasSymbol = CpuSymbol<BlasFunction>;

constexpr BlasSymbol blas_symbol(const char* name) {
  return {name, {"libopenblas.so.0", "libblas.so.3"}};
}

}  // namespace updraft
