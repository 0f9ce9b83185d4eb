#pragma once

#include <cstdint>

#include "cpu_fallback/symbol.hpp"

namespace updraft {

enum class IntegerWidth : std::uint8_t { unknown, bits32, bits64 };

/// A BLAS routine, with what routing needs to know of the library behind it.
class BlasSymbol : public CpuSymbol {
 public:
  explicit constexpr BlasSymbol(const char* name)
      : CpuSymbol(name, {"libopenblas.so.0", "libblas.so.3"}) {}

  // Both need the symbol resolved.

  /// Plain names do not imply 32 bits: Debian's libopenblas64 has the same ones.
  IntegerWidth integer_width();
  /// The threads that a call would use now; zero if the library does not say.
  int threads();

 private:
  void examine();

  std::atomic<bool> examined_ = false;
  std::atomic<IntegerWidth> width_ = IntegerWidth::unknown;
  std::atomic<int (*)()> count_threads_ = nullptr;
};

}  // namespace updraft
