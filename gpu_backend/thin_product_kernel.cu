// Each row's sum is cut into interleaved slices, a thread each, and a second kernel adds the
// slices. No atomic is used, so the same input always gives the same bits.

#include <algorithm>

#include "core/number.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

constexpr int width = ThinProduct::columns;

/// Enough threads to fill a GPU, but few enough slices for one thread to add.
Index slices_of(const ThinProduct& op) {
  constexpr Index warp = 32;
  const Index wanted = std::min({(Index{1} << 17) / op.y.rows(), op.x.rows() / 8, Index{1024}});
  // Across a transpose, a warp reads one stored column.
  return op.a.transpose == Transpose::none ? std::max<Index>(wanted, 1)
                                           : std::max(wanted / warp, Index{1}) * warp;
}

template <class T, class Real>
struct ThinArguments {
  const T* a;
  Index a_ld;
  Transpose transpose;
  Triangle part;
  bool unit;
  const Real* weights;
  const T* x;
  Index x_ld;
  T* y;
  Index y_ld;
  Index rows;
  Index depth;
  Index slices;
  Wide<T>* sums;  ///< By thread of the first kernel, and then by column.
};

template <class T, class Real>
__global__ void sum_slices_kernel(ThinArguments<T, Real> op) {
  const Index item = item_of_thread();
  const Index items = op.rows * op.slices;
  if (item >= items) return;
  const bool across = op.transpose != Transpose::none;
  const Index i = across ? item / op.slices : item % op.rows;
  const Index slice = across ? item % op.slices : item / op.rows;

  // Of row i as read, the columns that lie within the part.
  const Index on_diagonal = across ? i + op.part.diagonal : i - op.part.diagonal;
  const bool is_cut = op.part.uplo != Uplo::both;
  const bool ends_there = is_cut && (op.part.uplo == Uplo::lower) != across;
  const Index begin = is_cut && !ends_there && on_diagonal > 0 ? on_diagonal : 0;
  const Index end = ends_there && on_diagonal < op.depth ? on_diagonal + 1 : op.depth;

  // A warp's threads stay on the same stored lines wherever their rows begin.
  Index j = begin + (slice - begin % op.slices + op.slices) % op.slices;
  Wide<T> sums[width]{};
#pragma unroll 4
  for (; j < end; j += op.slices) {
    Wide<T> entry = wide(across ? op.a[j + i * op.a_ld] : op.a[i + j * op.a_ld]);
    if (op.transpose == Transpose::conjugate) entry = conjugate(entry);
    if (op.unit && i == j) entry = Wide<T>{1};
    if (op.weights != nullptr) entry = scaled(Wide<T>{op.weights[j]}, entry);
    for (int k = 0; k < width; ++k)
      sums[k] = multiply_add(entry, wide(op.x[j + k * op.x_ld]), sums[k]);
  }
  for (int k = 0; k < width; ++k) op.sums[i + slice * op.rows + k * items] = sums[k];
}

template <class T, class Real>
__global__ void add_slices_kernel(ThinArguments<T, Real> op) {
  const Index i = item_of_thread() % op.rows;
  const Index k = item_of_thread() / op.rows;
  if (k >= width) return;
  Wide<T> sum{};
#pragma unroll 8
  for (Index slice = 0; slice < op.slices; ++slice)
    sum = sum + op.sums[i + (slice + k * op.slices) * op.rows];
  assign(op.y[i + k * op.y_ld], sum);
}

}  // namespace

Index workspace_bytes_for(const ThinProduct& op) {
  return op.y.elements() * slices_of(op) *
         element_bytes(is_complex(op.y.precision) ? Precision::z : Precision::d);
}

cudaError_t launch(const ThinProduct& op, Address workspace, cudaStream_t stream) {
  return with_element_type(op.y.precision, [&]<class Element>(Element) {
    using T = decltype(for_kernel(Element{}));
    using Real = decltype(std::real(Element{}));
    const ThinArguments<T, Real> arguments{
        pointer_to<T>(op.a.stored.address),
        op.a.stored.ld(),
        op.a.transpose,
        op.part,
        op.unit,
        op.weights.elements() > 0 ? pointer_to<Real>(op.weights.address) : nullptr,
        pointer_to<T>(op.x.address),
        op.x.ld(),
        pointer_to<T>(op.y.address),
        op.y.ld(),
        op.y.rows(),
        op.x.rows(),
        slices_of(op),
        pointer_to<Wide<T>>(workspace)};
    const cudaError_t error = launch_flat(sum_slices_kernel<T, Real>, arguments,
                                          arguments.rows * arguments.slices, stream);
    if (error != cudaSuccess) return error;
    return launch_flat(add_slices_kernel<T, Real>, arguments, op.y.elements(), stream);
  });
}

}  // namespace updraft
