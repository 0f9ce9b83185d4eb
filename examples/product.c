// Squares a matrix of order N, 4096 unless given, through CBLAS.
//
//   cc -O2 product.c -o product -lopenblas -lm
//   updraft run ./product

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 4096;
  const size_t entries = (size_t)n * n;
  double* const reflection = calloc(2 * entries, sizeof(double));
  if (reflection == NULL) return EXIT_FAILURE;
  double* const square = reflection + entries;

  // A reflection undoes itself, so its square is the identity.
  for (size_t i = 0; i < entries; ++i) reflection[i] = (i % (n + 1) == 0) - 2.0 / n;
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, reflection, n, reflection, n,
              0, square, n);

  double error = 0;
  for (size_t i = 0; i < entries; ++i) error = hypot(error, square[i] - (i % (n + 1) == 0));
  printf("distance from the identity: %.1e\n", error);
  free(reflection);
  return error < 1e-9 ? EXIT_SUCCESS : EXIT_FAILURE;
}
