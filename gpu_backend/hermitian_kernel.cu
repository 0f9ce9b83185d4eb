#include "core/number.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

/// Half-spectra, each of `rows` by `planes` lines along the halved axis.
template <class Real>
struct Spectra {
  Complex<Real>* data;
  Index length;
  Index rows;
  Index planes;
  Index lines;  // In the whole batch.
  bool has_nyquist;
};

/// Only frequency 0 and, for an even length, n/2 have their mirror images stored too. A thread
/// takes those of a line and of its mirror line, if it has the earlier of the two.
template <class Real>
__global__ void hermitian_kernel(Spectra<Real> spectra) {
  const Index line = item_of_thread();
  if (line >= spectra.lines) return;
  const Index row = line % spectra.rows;
  const Index plane = line / spectra.rows % spectra.planes;
  const Index mirror = line + ((spectra.rows - row) % spectra.rows - row) +
                       ((spectra.planes - plane) % spectra.planes - plane) * spectra.rows;
  if (mirror < line) return;
  for (int end = 0; end < (spectra.has_nyquist ? 2 : 1); ++end) {
    Complex<Real>* entries = spectra.data + end * (spectra.length - 1);
    Complex<Real>& x = entries[line * spectra.length];
    Complex<Real>& y = entries[mirror * spectra.length];
    if (mirror == line) {
      x.imag = 0;
    } else {
      x = {x.real / 2 + y.real / 2, x.imag / 2 - y.imag / 2};
      y = conjugate(x);
    }
  }
}

template <class Real>
cudaError_t launch_hermitian(const Fft& fft, cudaStream_t stream) {
  const View& in = fft.in.view;
  const auto extent = [&](int axis) { return axis < fft.rank ? in.axes[axis].extent : 1; };
  const Spectra<Real> spectra{pointer_to<Complex<Real>>(in.address),
                              extent(0),
                              extent(1),
                              extent(2),
                              in.elements() / extent(0),
                              fft.out.view.rows() % 2 == 0};
  return launch_flat(&hermitian_kernel<Real>, spectra, spectra.lines, stream);
}

}  // namespace

cudaError_t make_hermitian(const Fft& fft, cudaStream_t stream) {
  return is_double(fft.in.view.precision) ? launch_hermitian<double>(fft, stream)
                                          : launch_hermitian<float>(fft, stream);
}

}  // namespace updraft
