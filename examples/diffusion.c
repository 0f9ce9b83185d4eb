// A spectral solver on a periodic cube of side N, 256 unless given, for du/dt = laplacian(u) + g u.
// Each step grows u in real space, and diffuses it between a pair of 3-D real transforms.
//
//   cc -O2 diffusion.c -o diffusion -lfftw3 -lm
//   updraft run ./diffusion

#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { steps = 20 };
static const double step_length = 0.005;
static const double growth = 10;

// Its wave vector is (1, 2, 3), so it diffuses at a rate of 14.
static double wave(size_t point, size_t n) {
  const size_t phase = point / n / n + 2 * (point / n) + 3 * point;
  return cos(2 * M_PI * (double)(phase % n) / (double)n);
}

static double squared_frequency(size_t index, size_t n) {
  const double frequency = (double)(index <= n / 2 ? index : n - index);
  return frequency * frequency;
}

int main(int argc, char** argv) {
  const int side = argc > 1 ? atoi(argv[1]) : 256;
  if (side < 6) return EXIT_FAILURE;  // The wave would not fit.
  const size_t n = side;
  const size_t points = n * n * n;
  const size_t half = n / 2 + 1;
  double* const u = fftw_alloc_real(points);
  double* const damping = fftw_alloc_real(n * n * half);
  fftw_complex* const spectrum = fftw_alloc_complex(n * n * half);
  if (u == NULL || damping == NULL || spectrum == NULL) return EXIT_FAILURE;
  fftw_plan forward = fftw_plan_dft_r2c_3d(side, side, side, u, spectrum, FFTW_ESTIMATE);
  fftw_plan backward = fftw_plan_dft_c2r_3d(side, side, side, spectrum, u, FFTW_ESTIMATE);

  for (size_t i = 0; i < points; ++i) u[i] = wave(i, n);
  for (size_t i = 0; i < n * n * half; ++i) {
    const double rate = squared_frequency(i / half / n, n) + squared_frequency(i / half % n, n) +
                        squared_frequency(i % half, n);
    damping[i] = exp(-rate * step_length) / (double)points;
  }
  const double gain = exp(growth * step_length);
  for (int step = 0; step < steps; ++step) {
    for (size_t i = 0; i < points; ++i) u[i] *= gain;
    fftw_execute(forward);
    for (size_t i = 0; i < n * n * half; ++i) {
      spectrum[i][0] *= damping[i];
      spectrum[i][1] *= damping[i];
    }
    fftw_execute(backward);
  }

  const double amplitude = exp((growth - 14) * step_length * steps);
  double error = 0;
  for (size_t i = 0; i < points; ++i) error = hypot(error, u[i] - amplitude * wave(i, n));
  printf("distance from the exact solution: %.1e\n", error);
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  fftw_free(u);
  fftw_free(damping);
  fftw_free(spectrum);
  return error < 1e-9 ? EXIT_SUCCESS : EXIT_FAILURE;
}
