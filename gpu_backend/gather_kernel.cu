#include <algorithm>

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

}  // namespace

cudaError_t launch(const Gather& gather, cudaStream_t stream) {
  return with_element_type(gather.to.precision, [&](auto zero) {
    using T = decltype(for_kernel(zero));
    GatherArguments<T> arguments{pointer_to<T>(gather.from.address),
                                 pointer_to<T>(gather.to.address),
                                 gather.to.elements(),
                                 gather.from.rank,
                                 {}};
    std::copy(gather.from.axes.begin(), gather.from.axes.end(), arguments.axes);
    return launch_flat(&gather_kernel<T>, arguments, arguments.elements, stream);
  });
}

}  // namespace updraft
