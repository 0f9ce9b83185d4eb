// Run under the preload. For each kind of small call, prints its name and its nanoseconds straight
// to the CPU library and through Updraft: the best of many batches, taken in turn.

#include <cblas.h>
#include <dlfcn.h>
#include <fftw3.h>

#include "bench/case.hpp"

namespace updraft::bench {
namespace {

template <class Function, class Call>
void compare(const char* library, const char* name, Call call) {
  constexpr int calls = 2000;
  const std::array addresses{dlsym(dlopen(library, RTLD_LAZY), name), dlsym(RTLD_DEFAULT, name)};
  require(addresses[0] != addresses[1], "finding Updraft preloaded");
  std::array best{1.0, 1.0};
  for (int round = 0; round < 200; ++round) {
    auto* function = reinterpret_cast<Function*>(addresses[round % 2]);
    const double seconds = median_seconds([] {},
                                          [&] {
                                            for (int i = 0; i < calls; ++i) call(function);
                                          });
    best[round % 2] = std::min(best[round % 2], seconds);
  }
  std::printf("%s %g %g\n", name, 1e9 * best[0] / calls, 1e9 * best[1] / calls);
}

}  // namespace
}  // namespace updraft::bench

int main() {
  using namespace updraft::bench;
  const int n = 4;
  const double one = 1;
  const double zero = 0;
  const auto a = noise<double>(32);
  auto b = a;
  auto c = a;
  compare<void(...)>("libopenblas.so.0", "dgemm_", [&](auto* dgemm) {
    dgemm("N", "N", &n, &n, &n, &one, a.data(), &n, b.data(), &n, &zero, c.data(), &n);
  });
  compare<decltype(cblas_dgemm)>("libopenblas.so.0", "cblas_dgemm", [&](auto* dgemm) {
    dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.data(), n, b.data(), n, 0,
          c.data(), n);
  });
  compare<decltype(cblas_dtrsm)>("libopenblas.so.0", "cblas_dtrsm", [&](auto* dtrsm) {
    dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, 1, 1, 1, a.data(), n,
          c.data(), n);
  });
  compare<decltype(cblas_ddot)>("libopenblas.so.0", "cblas_ddot",
                                [&](auto* ddot) { ddot(n, a.data(), 1, b.data(), 1); });
  fftw_plan plan =
      fftw_plan_dft_1d(16, reinterpret_cast<fftw_complex*>(b.data()),
                       reinterpret_cast<fftw_complex*>(c.data()), FFTW_FORWARD, FFTW_ESTIMATE);
  compare<decltype(fftw_execute)>("libfftw3.so.3", "fftw_execute",
                                  [&](auto* execute) { execute(plan); });
  fftw_destroy_plan(plan);
}
