// Usage: workload CASE...   Times each case through BLAS and FFTW on ordinary memory, spot-checks
// the answer, and prints a line of seconds. FFTW_THREADS and FFTW_MEASURE set up FFTW.

#include <fftw3.h>

#include <numbers>

#include "bench/level3_workload.hpp"

namespace updraft::bench {
namespace {

/// One output of one transform, summed out an axis at a time from the fastest.
Scalar output_at(const std::vector<Scalar>& in, const Case& shape, Index at) {
  const auto first = in.begin() + at / shape.points() * shape.points();
  std::vector<Scalar> partial(first, first + shape.points());
  const std::vector<int> extents = shape.extents();
  for (auto axis = extents.rbegin(); axis != extents.rend(); at /= *axis++) {
    const Index length = *axis;
    std::vector<Scalar> sums(partial.size() / length);
    for (Index j = 0; j < length; ++j) {
      const auto steps = static_cast<double>(j * (at % length) % length);
      const Scalar root = std::polar(1.0, -2 * std::numbers::pi * steps / *axis);
      for (Index line = 0; line < std::ssize(sums); ++line)
        sums[line] += root * partial[line * length + j];
    }
    partial = sums;
  }
  return partial[0];
}

double time_transform(const Case& shape) {
  const auto values = noise<Scalar>(shape.elements[0]);
  auto in = values;
  auto out = values;
  const std::vector<int> extents = shape.extents();
  fftw_plan plan = fftw_plan_many_dft(
      static_cast<int>(extents.size()), extents.data(), shape.batch(),
      reinterpret_cast<fftw_complex*>(in.data()), nullptr, 1, shape.points(),
      reinterpret_cast<fftw_complex*>(out.data()), nullptr, 1, shape.points(), FFTW_FORWARD,
      std::getenv("FFTW_MEASURE") != nullptr ? FFTW_MEASURE : FFTW_ESTIMATE);
  require(plan != nullptr, "planning");
  const double seconds = median_seconds([&] { in = values; }, [&] { fftw_execute(plan); });
  fftw_destroy_plan(plan);
  const Index at = std::ssize(out) * 5 / 7;
  require(std::abs(output_at(values, shape, at) - out[at]) < 1e-11 * std::sqrt(shape.points()),
          "an output of the transform");
  return seconds;
}

}  // namespace
}  // namespace updraft::bench

int main(int argc, char** argv) {
  using namespace updraft::bench;
  if (const char* threads = std::getenv("FFTW_THREADS")) {
    fftw_init_threads();
    fftw_plan_with_nthreads(std::atoi(threads));
  }
  for (int i = 1; i < argc; ++i) {
    const Case shape(argv[i]);
    std::printf("%g\n", shape.is_fft ? time_transform(shape) : time_level3(shape));
  }
}
