#include "core/device.hpp"
#include "core/number.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

constexpr int max_order = Device::triangular_order;
constexpr int vectors_in_block = 8;
/// Loads of A are issued this many at a time, so that one wait for memory covers them all.
constexpr int lookahead = 8;

/// Every side, half and transposition as one case: entry i of a vector depends on the entries j up
/// to i, through a[i * a_entry_stride + j * a_input_stride]. Strides may be negative.
template <class T>
struct TriangularArguments {
  const T* a;
  Index a_entry_stride;
  Index a_input_stride;
  bool conjugated;
  bool unit;
  T alpha;
  T* b;
  Index b_entry_stride;
  Index b_vector_stride;
  int order;
  Index vectors;
};

/// A block takes a few vectors, and each of its threads one entry of them all. The other half of A
/// is never read, so nothing there can spoil the result.
template <class T, bool Solves>
__global__ void triangular_kernel(TriangularArguments<T> op) {
  __shared__ T inputs[max_order][vectors_in_block];
  const int i = static_cast<int>(threadIdx.x);
  const Index first_vector = Index{blockIdx.x} * vectors_in_block;
  const Index vectors = i < op.order ? op.vectors - first_vector : 0;
  T* const b = op.b + i * op.b_entry_stride + first_vector * op.b_vector_stride;
  const auto weight = [&](int j) {
    const T value = op.a[i * op.a_entry_stride + j * op.a_input_stride];
    return op.conjugated ? conjugate(value) : value;
  };
  T diagonal = i < op.order && !op.unit ? weight(i) : T{1};
  if (Solves) diagonal = reciprocal(diagonal);

  T own[vectors_in_block];
#pragma unroll
  for (int v = 0; v < vectors_in_block; ++v) {
    const T value = v < vectors ? b[v * op.b_vector_stride] : T{};
    own[v] = scaled(Solves ? op.alpha : diagonal, value);
    if (!Solves) inputs[i][v] = value;
  }
  if (!Solves) __syncthreads();

  for (int first = 0; first < op.order; first += lookahead) {
    T weights[lookahead];
#pragma unroll
    for (int step = 0; step < lookahead; ++step) {
      weights[step] = first + step < i && i < op.order ? weight(first + step) : T{};
    }
#pragma unroll
    for (int step = 0; step < lookahead; ++step) {
      const int j = first + step;
      if (Solves && i == j) {
#pragma unroll
        for (int v = 0; v < vectors_in_block; ++v) inputs[j][v] = own[v] = scaled(diagonal, own[v]);
      }
      if (Solves) __syncthreads();
      if (j >= i) continue;
#pragma unroll
      for (int v = 0; v < vectors_in_block; ++v) {
        own[v] = multiply_add(Solves ? -weights[step] : weights[step], inputs[j][v], own[v]);
      }
    }
  }

#pragma unroll
  for (int v = 0; v < vectors_in_block; ++v) {
    if (v < vectors) b[v * op.b_vector_stride] = Solves ? own[v] : scaled(op.alpha, own[v]);
  }
}

template <class Element>
cudaError_t launch_triangular(const Triangular& op, cudaStream_t stream) {
  using T = decltype(for_kernel(Element{}));
  const Index a_entry_stride = op.a.stored.axes[op.a.stored_axis(op.axis())].stride;
  const Index a_input_stride = op.a.stored.axes[op.a.stored_axis(1 - op.axis())].stride;
  const Index b_entry_stride = op.b.axes[op.axis()].stride;
  // Where entries depend on later ones, they are counted from the last.
  const Index first = op.looks_back() ? 0 : op.order() - 1;
  const Index direction = op.looks_back() ? 1 : -1;
  TriangularArguments<T> arguments{
      pointer_to<T>(op.a.stored.address) + first * (a_entry_stride + a_input_stride),
      direction * a_entry_stride,
      direction * a_input_stride,
      op.a.transpose == Transpose::conjugate,
      op.unit,
      for_kernel(narrow<Element>(op.alpha)),
      pointer_to<T>(op.b.address) + first * b_entry_stride,
      direction * b_entry_stride,
      op.b.axes[1 - op.axis()].stride,
      static_cast<int>(op.order()),
      op.vectors()};
  void* pointer = &arguments;
  auto* kernel = op.solves ? &triangular_kernel<T, true> : &triangular_kernel<T, false>;
  return cudaLaunchKernel(reinterpret_cast<const void*>(kernel),
                          dim3(divide_up(op.vectors(), vectors_in_block)), dim3(max_order),
                          &pointer, 0, stream);
}

}  // namespace

cudaError_t launch(const Triangular& op, cudaStream_t stream) {
  return with_element_type(
      op.b.precision, [&](auto zero) { return launch_triangular<decltype(zero)>(op, stream); });
}

}  // namespace updraft
