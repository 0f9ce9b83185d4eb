// The work between the two passes of a long transform.

#include "core/number.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

template <class Real>
struct Entries {
  Complex<Real>* data;
  Index count;
};

template <class Real>
struct TwiddleArguments {
  Entries<Real> entries;
  Index rows;
  Index columns;
  Index first_column;
  double half_length;  // Negative going forward.
};

/// The factor is worked out in double precision, since single cannot even hold its exponent.
template <class Real>
__global__ void twiddle_kernel(TwiddleArguments<Real> twiddle) {
  const Index element = item_of_thread();
  if (element >= twiddle.entries.count) return;
  const Index column = twiddle.first_column + element / twiddle.rows % twiddle.columns;
  const double half_turns =
      static_cast<double>(element % twiddle.rows * column) / twiddle.half_length;
  const Complex<Real> factor{static_cast<Real>(cospi(half_turns)),
                             static_cast<Real>(sinpi(half_turns))};
  twiddle.entries.data[element] = scaled(factor, twiddle.entries.data[element]);
}

template <class Real>
__global__ void conjugate_kernel(Entries<Real> entries) {
  const Index element = item_of_thread();
  if (element < entries.count) entries.data[element].imag = -entries.data[element].imag;
}

/// Calls `start` with the view's entries in their own type.
template <class Start>
cudaError_t with_entries(const View& view, Start start) {
  return is_double(view.precision)
             ? start(Entries<double>{pointer_to<Complex<double>>(view.address), view.elements()})
             : start(Entries<float>{pointer_to<Complex<float>>(view.address), view.elements()});
}

}  // namespace

cudaError_t launch(const Twiddle& twiddle, cudaStream_t stream) {
  return with_entries(twiddle.data, [&]<class Real>(Entries<Real> entries) {
    const TwiddleArguments<Real> arguments{
        entries, twiddle.data.rows(), twiddle.data.columns(), twiddle.first_column,
        static_cast<double>(twiddle.length) / (twiddle.forward ? -2 : 2)};
    return launch_flat(&twiddle_kernel<Real>, arguments, entries.count, stream);
  });
}

cudaError_t launch(const Conjugate& op, cudaStream_t stream) {
  return with_entries(op.data, [&]<class Real>(Entries<Real> entries) {
    return launch_flat(&conjugate_kernel<Real>, entries, entries.count, stream);
  });
}

}  // namespace updraft
