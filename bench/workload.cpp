// Usage: workload CASE...   Times each case through BLAS, LAPACK and FFTW on ordinary memory,
// spot-checks the answer, and prints a line of seconds. FFTW_THREADS and FFTW_MEASURE set up FFTW.
// With ACCEPT_ANY_ERROR, the error of a level-3 case, which follows its seconds, is not judged.
// With CROWDED, each level-3 call comes straight after a threaded one on the CPU.

#include <fftw3.h>

#include <utility>

#include "bench/fft_workload.hpp"
#include "bench/lapack_workload.hpp"
#include "bench/level3_workload.hpp"

int main(int argc, char** argv) {
  using namespace updraft::bench;
  if (const char* threads = std::getenv("FFTW_THREADS")) {
    require(fftw_init_threads() != 0 && fftwf_init_threads() != 0, "starting FFTW's threads");
    fftw_plan_with_nthreads(std::atoi(threads));
    fftwf_plan_with_nthreads(std::atoi(threads));
  }
  const bool measure = std::getenv("FFTW_MEASURE") != nullptr;
  bool blas_may_spin = true;  // As it does when it has just been loaded.
  for (int i = 1; i < argc; ++i) {
    const Case shape(argv[i]);
    if (std::exchange(blas_may_spin, !shape.is_fft) && shape.is_fft) await_quiet_cores();
    if (shape.is_fft) {
      std::printf("%g\n", time_transform(shape, measure));
    } else {
      const auto [seconds, error] =
          shape.routine && shape.routine->is_lapack()
              ? time_lapack(shape)
              : time_level3(shape, std::getenv("ACCEPT_ANY_ERROR") == nullptr);
      std::printf("%g %g\n", seconds, error);
    }
    std::fflush(stdout);
  }
}
