#include "core/number.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

constexpr int tile = 32;
constexpr int tile_columns_at_once = 8;

template <class T>
struct BlendArguments {
  const T* from;
  Index from_ld;
  Transpose transpose;
  bool reads_target;
  T beta;
  T* to;
  Index to_ld;
  Index rows;
  Index columns;
  Triangle part;
};

/// A block takes one tile. It passes through shared memory, so that both sides are read and written
/// down their columns even when one is transposed.
template <class T>
__global__ void blend_kernel(BlendArguments<T> blend) {
  __shared__ T held[tile][tile + 1];
  const Index tiles_down = (blend.rows + tile - 1) / tile;
  const Index top = blockIdx.x % tiles_down * tile;
  const Index left = blockIdx.x / tiles_down * tile;
  const auto is_wanted = [&](Index row, Index column) {
    return row < blend.rows && column < blend.columns && is_within(blend.part, row, column);
  };

  const bool across = blend.transpose != Transpose::none;
  for (unsigned step = threadIdx.y; step < tile; step += tile_columns_at_once) {
    const unsigned i = across ? step : threadIdx.x;
    const unsigned j = across ? threadIdx.x : step;
    if (!is_wanted(top + i, left + j)) continue;
    held[j][i] = across ? blend.from[left + j + (top + i) * blend.from_ld]
                        : blend.from[top + i + (left + j) * blend.from_ld];
  }
  __syncthreads();

  const Index row = top + threadIdx.x;
  for (unsigned j = threadIdx.y; j < tile; j += tile_columns_at_once) {
    if (!is_wanted(row, left + j)) continue;
    T& target = blend.to[row + (left + j) * blend.to_ld];
    T value = held[j][threadIdx.x];
    if (blend.transpose == Transpose::conjugate) value = conjugate(value);
    if (blend.reads_target) value = scaled(blend.beta, target) + value;
    const bool is_real = blend.part.hermitian && row - (left + j) == blend.part.diagonal;
    target = is_real ? real_part(value) : value;
  }
}

template <class Element>
cudaError_t launch_blend(const Blend& blend, cudaStream_t stream) {
  using T = decltype(for_kernel(Element{}));
  const View& to = blend.to;
  BlendArguments<T> arguments{pointer_to<T>(blend.from.stored.address),
                              blend.from.stored.ld(),
                              blend.from.transpose,
                              blend.beta != 0.0,
                              for_kernel(narrow<Element>(blend.beta)),
                              pointer_to<T>(to.address),
                              to.ld(),
                              to.rows(),
                              to.columns(),
                              blend.part};
  void* pointer = &arguments;
  const dim3 tiles(divide_up(to.rows(), tile) * divide_up(to.columns(), tile));
  return cudaLaunchKernel(reinterpret_cast<const void*>(&blend_kernel<T>), tiles,
                          dim3(tile, tile_columns_at_once), &pointer, 0, stream);
}

}  // namespace

cudaError_t launch(const Blend& blend, cudaStream_t stream) {
  return with_element_type(blend.to.precision,
                           [&](auto zero) { return launch_blend<decltype(zero)>(blend, stream); });
}

}  // namespace updraft
