#include "cpu_fallback/blas_symbol.hpp"

namespace updraft {
namespace {

/// Asks for the largest of {1, 2, 1}, with a length that is 3 in 32 bits and negative in 64.
IntegerWidth probe_width(const void* routine) {
  using Fortran = std::int32_t(const std::int64_t*, const float*, const std::int64_t*);
  using Cblas = std::int32_t(std::int64_t, const float*, std::int64_t);
  const auto length = static_cast<std::int64_t>(0xffffffff00000003);
  const std::int64_t stride = 1;
  const std::array<float, 3> values{1, 2, 1};
  const auto width = [](std::int32_t answer, std::int32_t second) {
    if (answer == second) return IntegerWidth::bits32;
    return answer == 0 ? IntegerWidth::bits64 : IntegerWidth::unknown;
  };
  if (auto* isamax = reinterpret_cast<Fortran*>(find_sibling_symbol("isamax_", routine))) {
    return width(isamax(&length, values.data(), &stride), 2);
  }
  if (auto* isamax = reinterpret_cast<Cblas*>(find_sibling_symbol("cblas_isamax", routine))) {
    return width(isamax(length, values.data(), stride), 1);
  }
  return IntegerWidth::unknown;
}

}  // namespace

BlasFunction::BlasFunction(void* address)
    : address(address),
      width(probe_width(address)),
      count_threads(
          reinterpret_cast<int (*)()>(find_sibling_symbol("openblas_get_num_threads", address))) {}

}  // namespace updraft
