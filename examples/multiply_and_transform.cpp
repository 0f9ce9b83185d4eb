// An ordinary OpenBLAS and FFTW program: large products, large 3-D transforms, and many small
// products. It times each part and checks the answers.
//
//   c++ -O2 -std=c++20 multiply_and_transform.cpp -lopenblas -lfftw3_threads -lfftw3
//   updraft run ./a.out

#include <cblas.h>
#include <fftw3.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdio>
#include <numbers>
#include <thread>
#include <vector>

namespace {

using Complex = std::complex<double>;

struct Part {
  const char* name;
  int calls;
  double seconds;
  double error;
};

template <class Call>
double seconds_for(int calls, Call call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The larger of two errors, where NaN is the largest of all.
double worse(double error, double other) {
  return other > error || std::isnan(other) ? other : error;
}

/// The sine transform's matrix is its own inverse, so its square is the identity.
Part multiply(const char* name, int n, int calls) {
  const std::size_t size = n;
  std::vector<double> sines(size * size);
  std::vector<double> square(size * size);
  for (std::size_t i = 0; i < sines.size(); ++i) {
    const auto half_turns = static_cast<double>((i / size + 1) * (i % size + 1) % (2 * size + 2));
    sines[i] = std::sqrt(2.0 / (n + 1)) * std::sin(std::numbers::pi * half_turns / (n + 1));
  }
  Part part{name, calls, 0, 0};
  part.seconds = seconds_for(calls, [&] {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, sines.data(), n,
                sines.data(), n, 0, square.data(), n);
  });
  for (std::size_t i = 0; i < square.size(); ++i) {
    part.error = worse(part.error, std::abs(square[i] - (i / size == i % size ? 1 : 0)));
  }
  return part;
}

/// A plane wave has a single frequency.
Part transform(const char* name, int n, int calls) {
  const std::size_t side = n;
  std::vector<Complex> wave(side * side * side);
  std::vector<Complex> spectrum(wave.size());
  fftw_plan plan = fftw_plan_dft_3d(n, n, n, reinterpret_cast<fftw_complex*>(wave.data()),
                                    reinterpret_cast<fftw_complex*>(spectrum.data()), FFTW_FORWARD,
                                    FFTW_ESTIMATE);
  for (std::size_t i = 0; i < wave.size(); ++i) {
    const auto phase = static_cast<double>((i / side / side + i / side * 2 + i * 3) % side);
    wave[i] = std::polar(1.0 / n / n / n, 2 * std::numbers::pi * phase / n);
  }
  Part part{name, calls, seconds_for(calls, [&] { fftw_execute(plan); }), 0};
  fftw_destroy_plan(plan);
  spectrum[side * side + 2 * side + 3] -= 1;
  for (const Complex residue : spectrum) part.error = worse(part.error, std::abs(residue));
  return part;
}

}  // namespace

int main() {
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  fftw_init_threads();
  fftw_plan_with_nthreads(cores);
  // In proportion to the cores, so that the CPU needs some seconds on any machine.
  const int calls = std::clamp(3 * cores, 3, 100);

  double total = 0;
  bool right = true;
  for (const Part& part :
       {multiply("dgemm 4096 x 4096", 4096, calls), transform("FFT 256 x 256 x 256", 256, calls),
        multiply("dgemm 16 x 16", 16, 100000)}) {
    const bool close = part.error < 1e-12;
    std::printf("  %-20s %6d calls %8.3f s   largest error %.0e, %s\n", part.name, part.calls,
                part.seconds, part.error, close ? "right" : "WRONG");
    total += part.seconds;
    right &= close;
  }
  std::printf("  %-33s %8.3f s\n", "in all", total);
  std::fflush(stdout);
  return right ? 0 : 1;
}
