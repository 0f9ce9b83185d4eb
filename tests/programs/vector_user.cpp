// Level 1 with integers of type BLAS_INTEGER, in a way that a library of the other width gets
// wrong.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <thread>

using Integer = BLAS_INTEGER;

extern "C" void dscal_(const Integer*, const double*, double*, const Integer*);

namespace {

// The first length is 1 in 32 bits and negative in 64. The second is 1 in both.
struct Call {
  alignas(8) std::array<std::int32_t, 2> length;
  double value = 1;
};
std::array<Call, 2> calls{{{{1, -1}}, {{1, 0}}}};
constexpr std::int64_t stride = 1;
constexpr double two = 2;

void scale(Call& call) {
  dscal_(reinterpret_cast<const Integer*>(call.length.data()), &two, &call.value,
         reinterpret_cast<const Integer*>(&stride));
}

[[gnu::constructor]] void on_load() {
  if (std::getenv("CALL_WHILE_LOADING") != nullptr) std::thread([] { scale(calls[1]); }).join();
}

[[gnu::destructor]] void check() {
  const bool called_on_load = std::getenv("CALL_WHILE_LOADING") != nullptr;
  if (calls[0].value != (sizeof(Integer) == 4 ? 2 : 1) ||
      calls[1].value != (called_on_load ? 2 : 1))
    std::abort();
}

}  // namespace

/// The compiler may turn this call into a jump, whose return address is the host's.
extern "C" [[gnu::visibility("default")]] void run_scenario(const char* /*name*/) {
  scale(calls[0]);
}
