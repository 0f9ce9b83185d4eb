#include "cpu_fallback/blas_symbol.hpp"

namespace updraft {
namespace {

/// Asks for the largest of {1, 2, 1}, with a length that is 3 in 32 bits and negative in 64.
IntegerWidth probe_width(const CpuSymbol& symbol) {
  using Fortran = std::int32_t(const std::int64_t*, const float*, const std::int64_t*);
  using Cblas = std::int32_t(std::int64_t, const float*, std::int64_t);
  const auto length = static_cast<std::int64_t>(0xffffffff00000003);
  const std::int64_t stride = 1;
  const std::array<float, 3> values{1, 2, 1};
  const auto width = [](std::int32_t answer, std::int32_t second) {
    if (answer == second) return IntegerWidth::bits32;
    return answer == 0 ? IntegerWidth::bits64 : IntegerWidth::unknown;
  };
  if (auto* isamax = reinterpret_cast<Fortran*>(symbol.sibling("isamax_"))) {
    return width(isamax(&length, values.data(), &stride), 2);
  }
  if (auto* isamax = reinterpret_cast<Cblas*>(symbol.sibling("cblas_isamax"))) {
    return width(isamax(length, values.data(), stride), 1);
  }
  return IntegerWidth::unknown;
}

}  // namespace

void BlasSymbol::examine() {
  if (examined_) return;
  width_ = probe_width(*this);
  count_threads_ = reinterpret_cast<int (*)()>(sibling("openblas_get_num_threads"));
  examined_ = true;
}

IntegerWidth BlasSymbol::integer_width() {
  examine();
  return width_;
}

int BlasSymbol::threads() {
  examine();
  const auto count = count_threads_.load();
  return count != nullptr ? count() : 0;
}

}  // namespace updraft
