#include <algorithm>
#include <cstdlib>

#include "core/number.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

template <class T>
struct GatherArguments {
  const T* from;
  T* to;
  Index elements;
  int rank;
  Axis axes[View::max_rank];
};

/// Reads are scattered, which the GPU's memory still serves many times as fast as the link.
template <class T>
__global__ void gather_kernel(GatherArguments<T> gather) {
  const Index element = item_of_thread();
  if (element >= gather.elements) return;
  Index offset = 0;
  Index rest = element;
#pragma unroll
  for (int axis = 0; axis < View::max_rank; ++axis) {
    if (axis == gather.rank) break;
    const Index outer = axis + 1 < gather.rank ? rest / gather.axes[axis].extent : 0;
    offset += (rest - outer * gather.axes[axis].extent) * gather.axes[axis].stride;
    rest = outer;
  }
  gather.to[element] = gather.from[offset];
}

constexpr int tile_side = 32;
/// With shorter sides a tile is mostly empty, and the caches serve scattered reads well.
constexpr Index least_tiled_extent = 16;

template <class T>
struct TransposeArguments {
  GatherArguments<T> gather;
  int across;  // The axis along which the source is contiguous.
};

/// A block reads a tile along the source's contiguous axis, and writes it along the target's.
template <class T>
__global__ void transpose_kernel(TransposeArguments<T> arguments) {
  // Shared memory cannot be constructed. The spare column keeps a row's entries in different banks.
  __shared__ double memory[sizeof(T) * tile_side * (tile_side + 1) / sizeof(double)];
  auto* tile = reinterpret_cast<T(*)[tile_side + 1]>(memory);

  const GatherArguments<T>& gather = arguments.gather;
  const T* from = gather.from;
  T* to = gather.to;
  Index rows = 0;
  Axis columns;
  Index to_column_stride = 0;
  Index to_stride = 1;
  unsigned rest = blockIdx.x;
#pragma unroll
  for (int axis = 0; axis < View::max_rank; ++axis) {
    if (axis == gather.rank) break;
    const Axis along = gather.axes[axis];
    const int step = axis == 0 || axis == arguments.across ? tile_side : 1;
    const auto tiles = static_cast<unsigned>((along.extent + step - 1) / step);
    const Index begin = Index{rest % tiles} * step;
    rest /= tiles;
    from += begin * along.stride;
    to += begin * to_stride;
    if (axis == 0) rows = along.extent - begin;
    if (axis == arguments.across) {
      columns = {along.extent - begin, along.stride};
      to_column_stride = to_stride;
    }
    to_stride *= along.extent;
  }

  const int lane = static_cast<int>(threadIdx.x) % tile_side;
  const int warp = static_cast<int>(threadIdx.x) / tile_side;
  constexpr int warps = flat_block / tile_side;
#pragma unroll
  for (int turn = 0; turn < tile_side / warps; ++turn) {
    const int row = warp + turn * warps;
    if (row < rows && lane < columns.extent)
      tile[row][lane] = from[row * gather.axes[0].stride + lane * columns.stride];
  }
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < tile_side / warps; ++turn) {
    const int column = warp + turn * warps;
    if (lane < rows && column < columns.extent)
      to[lane + column * to_column_stride] = tile[lane][column];
  }
}

/// The same elements in the same order, with as few axes as can be.
View merged(const View& view) {
  View fewer{view.address, view.precision};
  for (int axis = 0; axis < view.rank; ++axis) {
    const Axis next = view.axes[axis];
    Axis* last = fewer.rank > 0 ? &fewer.axes[fewer.rank - 1] : nullptr;
    if (last != nullptr && last->extent * last->stride == next.stride) {
      last->extent *= next.extent;
    } else if (next.extent > 1) {
      fewer.axes[fewer.rank++] = next;
    }
  }
  return fewer;
}

/// Zero if tiles would gain nothing.
int axis_across_tiles(const View& from) {
  for (int axis = 1; axis < from.rank && from.rows() >= least_tiled_extent; ++axis) {
    if (std::abs(from.axes[axis].stride) == 1 && from.axes[axis].extent >= least_tiled_extent)
      return axis;
  }
  return 0;
}

}  // namespace

cudaError_t launch(const Gather& gather, cudaStream_t stream) {
  const View from = merged(gather.from);
  const int across = axis_across_tiles(from);
  return with_element_type(from.precision, [&](auto zero) {
    using T = decltype(for_kernel(zero));
    GatherArguments<T> arguments{pointer_to<T>(from.address),
                                 pointer_to<T>(gather.to.address),
                                 from.elements(),
                                 from.rank,
                                 {}};
    std::copy(from.axes.begin(), from.axes.end(), arguments.axes);
    if (across == 0) return launch_flat(&gather_kernel<T>, arguments, arguments.elements, stream);
    View tiles = from;
    for (const int axis : {0, across})
      tiles.axes[axis].extent = divide_up(from.axes[axis].extent, tile_side);
    return launch_flat(&transpose_kernel<T>, {arguments, across}, tiles.elements() * flat_block,
                       stream);
  });
}

}  // namespace updraft
