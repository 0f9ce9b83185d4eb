// Each MPI rank multiplies its own matrices of order N, 4096 unless given. The ranks on a machine
// share out its GPUs and cores by themselves.
//
//   mpicc -O2 ranks.c -o ranks -lopenblas
//   mpiexec -n 2 updraft run ./ranks

#include <cblas.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int n = argc > 1 ? atoi(argv[1]) : 4096;
  const size_t entries = (size_t)n * n;
  double* const factor = calloc(2 * entries, sizeof(double));
  if (factor == NULL) return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  double* const square = factor + entries;

  // Products and sums of small integers are exact.
  const double entry = rank + 1;
  for (size_t i = 0; i < entries; ++i) factor[i] = entry;
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, factor, n, factor, n, 0,
              square, n);

  long wrong = 0;
  for (size_t i = 0; i < entries; ++i) wrong += square[i] != n * entry * entry;
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("wrong entries on all ranks: %ld\n", wrong);
  free(factor);
  MPI_Finalize();
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
