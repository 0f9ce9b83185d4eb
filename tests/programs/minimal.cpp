// One dgemm in each spelling and one transform, with integers of type BLAS_INTEGER. It is linked to
// Updraft alone, and to a BLAS with 64-bit integers under the plain names.

#include <fftw3.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <vector>

using Integer = BLAS_INTEGER;

extern "C" {
void dgemm_(const char*, const char*, const Integer*, const Integer*, const Integer*, const double*,
            const double*, const Integer*, const double*, const Integer*, const double*, double*,
            const Integer*);
void cblas_dgemm(int, int, int, Integer, Integer, Integer, double, const double*, Integer,
                 const double*, Integer, double, double*, Integer);
}

extern "C" [[gnu::visibility("default")]] void run_scenario(const char* /*name*/) {
  constexpr std::size_t size = 64;
  const Integer n = size;
  const double one = 1;
  const std::vector<double> a(size * size, 1);
  std::vector<double> c = a;
  dgemm_("N", "T", &n, &n, &n, &one, a.data(), &n, a.data(), &n, &one, c.data(), &n);
  cblas_dgemm(101, 111, 111, n, n, n, 1, a.data(), n, a.data(), n, 1, c.data(), n);
  if (sizeof(Integer) == 8) {
    // Invalid only to one who reads all 64 bits.
    const auto negative = static_cast<Integer>(n - (std::int64_t{1} << 32));
    dgemm_("N", "N", &negative, &n, &n, &one, a.data(), &n, a.data(), &n, &one, c.data(), &n);
  }

  std::vector<std::complex<double>> x(size, 1);
  auto* data = reinterpret_cast<fftw_complex*>(x.data());
  fftw_plan plan = fftw_plan_dft_1d(size, data, data, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_execute(plan);
  fftw_destroy_plan(plan);
  const bool right = std::ranges::count(c, 2.0 * size + 1) == std::ssize(c) && x[0] == 1.0 * size;
  if (!right) std::abort();
}
