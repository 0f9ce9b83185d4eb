// Makes an invalid call to BLAS, CBLAS, LAPACK and a name that the CPU library lacks, and prints
// what its own error handlers hear.

#include <array>
#include <cstdio>

extern "C" {
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*);
void dpotrf_(const char*, const int*, double*, const int*, int*);
void cblas_dgemv(int, int, int, int, double, const double*, int, const double*, int, double,
                 double*, int);
void cblas_dgemmtr(int, int, int, int, int, int, double, const double*, int, const double*, int,
                   double, double*, int);

[[gnu::visibility("default")]] void xerbla_(const char* routine, const int* position) {
  std::printf("%.5s %d\n", routine, *position);
}

[[gnu::visibility("default")]] void cblas_xerbla(int position, const char* routine, const char*,
                                                 ...) {
  std::printf("%s %d\n", routine, position);
}
}

extern "C" [[gnu::visibility("default")]] void run_scenario(const char* /*name*/) {
  const int n = 2;
  const int too_short = 1;
  const double one = 1;
  std::array<double, 4> a{};
  std::array<double, 4> c{};
  int info = 0;
  dgemm_("N", "N", &n, &n, &n, &one, a.data(), &too_short, a.data(), &n, &one, c.data(), &n);
  dpotrf_("L", &n, a.data(), &too_short, &info);
  constexpr int no_layout = 0;
  cblas_dgemv(no_layout, 111, n, n, 1, a.data(), n, a.data(), 1, 1, c.data(), 1);
  // In row-major order, only A's rows are longer than 1.
  cblas_dgemmtr(101, 121, 111, 111, 1, n, 1, a.data(), too_short, a.data(), 1, 1, c.data(), 1);
}
