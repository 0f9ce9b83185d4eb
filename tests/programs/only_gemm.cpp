// A BLAS of one routine, whose integer width therefore cannot be probed. It says when it is called,
// and serves only products of matrices full of ones, added to C.

#include <cstdio>

extern "C" [[gnu::visibility("default")]] void dgemm_(const char*, const char*, const int* m,
                                                      const int* n, const int* k, const double*,
                                                      const double*, const int*, const double*,
                                                      const int*, const double*, double* c,
                                                      const int*) {
  std::puts("dgemm_");
  for (int i = 0; i < *m * *n; ++i) c[i] += *k;
}
