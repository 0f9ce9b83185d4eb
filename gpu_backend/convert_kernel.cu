// Pads, widens, narrows and scales the arrays of a transform.

#include "core/converter.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

template <class AnyConverter>
__global__ void convert_kernel(AnyConverter converter) {
  const Index index = item_of_thread();
  if (index < converter.count) converter.write(index);
}

}  // namespace

cudaError_t launch(const Convert& op, cudaStream_t stream) {
  return with_converter_of(op, [&]<class AnyConverter>(const AnyConverter& converter) {
    return launch_flat(&convert_kernel<AnyConverter>, converter, converter.count, stream);
  });
}

}  // namespace updraft
