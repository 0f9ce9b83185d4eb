// LAPACK's ops that set each element of a matrix by itself.

#include "core/number.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

template <class T, class Setter>
struct ElementArguments {
  KernelMatrix<T> data;
  Setter set;
};

template <class T, class Setter>
__global__ void element_kernel(ElementArguments<T, Setter> op) {
  const Index row = item_of_thread() % op.data.rows;
  const Index column = item_of_thread() / op.data.rows;
  if (column < op.data.columns) op.set(op.data(row, column), row, column);
}

template <class Setter>
cudaError_t set_each(const View& data, Setter set, cudaStream_t stream) {
  return with_element_type(data.precision, [&](auto zero) {
    using T = decltype(for_kernel(zero));
    return launch_flat(element_kernel<T, Setter>,
                       ElementArguments<T, Setter>{KernelMatrix<T>(data), set}, data.elements(),
                       stream);
  });
}

struct SetIdentity {
  Triangle part;
  double scale;

  template <class T>
  __device__ void operator()(T& element, Index row, Index column) const {
    if (is_within(part, row, column)) assign(element, Wide<T>{row == column ? scale : 0});
  }
};

struct SetProbe {
  template <class T>
  __device__ void operator()(T& element, Index row, Index column) const {
    assign(element, Wide<T>{fixed_noise(row, column)});
  }
};

struct AddNoise {
  const Findings* findings;
  double share;

  template <class T>
  __device__ void operator()(T& element, Index row, Index column) const {
    double size = 0;
    memcpy(&size, &findings->largest_size, sizeof size);
    assign(element, wide(element) + Wide<T>{share * size * fixed_noise(row, column)});
  }
};

/// Each thread follows its own row back through the interchanges, so that none waits for another.
struct SetPermuted {
  const void* from;
  Index ld;
  Index rows;
  const Index* pivots;
  Index count;

  template <class T>
  __device__ void operator()(T& element, Index row, Index column) const {
    // Only the interchanges up to its own touch a row, if each pivot is as getrf gives it.
    const bool is_valid = row >= count || (pivots[row] > row && pivots[row] <= rows);
    auto source = static_cast<int>(row);
#pragma unroll 16
    for (auto turn = static_cast<int>(row < count ? row : count - 1); turn >= 0; --turn) {
      const auto other = static_cast<int>(pivots[turn]) - 1;
      source = source == turn ? other : source == other ? turn : source;
    }
    assign(element, is_valid && source >= 0 && source < rows
                        ? wide(static_cast<const T*>(from)[source + column * ld])
                        : Wide<T>{NAN});
  }
};

}  // namespace

cudaError_t launch(const Identity& op, cudaStream_t stream) {
  return set_each(op.data, SetIdentity{op.part, op.scale}, stream);
}

cudaError_t launch(const FillProbes& op, cudaStream_t stream) {
  return set_each(op.data, SetProbe{}, stream);
}

cudaError_t launch(const Perturb& op, const Findings* findings, cudaStream_t stream) {
  return set_each(op.data, AddNoise{findings, op.share}, stream);
}

cudaError_t launch(const Permute& op, cudaStream_t stream) {
  return set_each(op.to,
                  SetPermuted{pointer_to(op.from.address), op.from.ld(), op.from.rows(),
                              pointer_to<Index>(op.pivots.address), op.pivots.rows()},
                  stream);
}

}  // namespace updraft
