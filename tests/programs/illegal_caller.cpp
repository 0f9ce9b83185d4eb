// Spoils each checked argument of level 3 in turn, through 64-bit names that its CPU library lacks,
// and prints each position that its own xerbla hears. That handler throws, as some do.

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <tuple>

#include "core/foreign_call.hpp"

namespace {

struct Heard {
  std::string routine;
  int position;
};

/// A letter for each parameter: a flag's legal value, an integer (i), or what is not checked (-).
constexpr std::array<std::pair<const char*, std::string_view>, 8> routines{
    {{"zgemm_64_", "NNiii--i-i--i"},
     {"zgemmt_64_", "UNNii--i-i--i"},
     {"zhemm_64_", "LUii--i-i--i"},
     {"zherk_64_", "UNii--i--i"},
     {"zsyr2k_64_", "UNii--i-i--i"},
     {"ztrsm_64_", "LUNNii--i-i"},
     {"zgemm_batch_64_", "NNiii--i-i--iii"},
     {"zgemm_batch_strided_64_", "NNiii--i--i---i-i"}}};

Heard spoil(const char* name, std::string_view parameters, std::size_t which, int illegal) {
  std::array<std::array<std::int64_t, 2>, 20> values{};
  std::array<void*, values.size()> arguments{};
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i] != '-') values[i][0] = parameters[i] == 'i' ? 1 : parameters[i];
    arguments[i] = &values[i];
  }
  values[which][0] = illegal;
  try {
    std::apply([&](auto... each) { updraft::call<void>(dlsym(RTLD_DEFAULT, name), each...); },
               arguments);
  } catch (const Heard& heard) {
    return heard;
  }
  return {};
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void xerbla_(const char* routine, const int* position,
                                                       std::size_t length) {
  throw Heard{{routine, length}, *position};
}

int main() {
  for (const auto& [name, parameters] : routines) {
    Heard heard{};
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i] == '-') continue;
      heard = spoil(name, parameters, i, -1);
      std::printf("%d ", heard.position);
    }
    std::printf("%s|\n", heard.routine.c_str());
  }
  std::printf("%d\n", spoil(routines[3].first, routines[3].second, 1, 'T').position);
}
