// Uses updraft.h to run one product of order N, 2048 unless given, on each side, and to read back
// where it ran. With no GPU, both run on the CPU. It is also valid C++.
//
//   cc -O2 regions.c -o regions $(pkg-config --cflags --libs updraft)
//   ./regions

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <updraft.h>

static void square_in_mode(int mode, int n, const double* factor, double* square) {
  const int before = updraft_set_mode(mode);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, factor, n, factor, n, 0,
              square, n);
  updraft_set_mode(before);
}

static void print(const char* side, struct updraft_route route) {
  printf("calls on the %s: %d, in %.1f ms\n", side, (int)route.calls, 1e3 * route.seconds);
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 2048;
  const size_t entries = (size_t)n * n;
  double* const factor = (double*)calloc(3 * entries, sizeof(double));
  if (factor == NULL) return EXIT_FAILURE;
  double* const on_cpu = factor + entries;
  double* const on_gpu = on_cpu + entries;
  for (size_t i = 0; i < entries; ++i) factor[i] = (double)(i % 7);

  updraft_count_cpu_calls(1);
  square_in_mode(UPDRAFT_MODE_CPU, n, factor, on_cpu);
  square_in_mode(UPDRAFT_MODE_GPU, n, factor, on_gpu);

  struct updraft_counters counters;
  updraft_read_counters("dgemm", &counters);
  printf("Updraft %s\n", updraft_version());
  print("CPU", counters.cpu);
  print("GPU", counters.gpu);

  // Products and sums of small integers are exact.
  int agree = 1;
  for (size_t i = 0; i < entries; ++i) agree &= on_cpu[i] == on_gpu[i];
  free(factor);
  return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
