// Why levels 1 and 2 stay on the CPU. For each of three large calls, prints its name, its seconds
// in the CPU library, and the bytes that a GPU would first have to be sent.

#include <cblas.h>

#include "bench/case.hpp"

int main() {
  using namespace updraft::bench;
  constexpr int n = 8192;
  constexpr int length = n * n;
  const auto x = noise<double>(length);
  auto y = noise<double>(length);
  const auto show = [](const char* name, int arrays, auto call) {
    std::printf("%s %g %g\n", name, median_seconds([] {}, call), 8.0 * arrays * length);
  };
  show("ddot", 2, [&] { cblas_ddot(length, x.data(), 1, y.data(), 1); });
  show("daxpy", 2, [&] { cblas_daxpy(length, 1, x.data(), 1, y.data(), 1); });
  show("dgemv", 1, [&] {
    cblas_dgemv(CblasColMajor, CblasNoTrans, n, n, 1, x.data(), n, x.data(), 1, 0, y.data(), 1);
  });
}
