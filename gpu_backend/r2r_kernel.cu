// The work before and after the FFTs of a cosine or sine transform.

#include "core/r2r_methods.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

template <class Entries>
__global__ void r2r_kernel(Entries entries) {
  const Index index = item_of_thread();
  if (index < entries.count) entries.write(index);
}

template <class AnyOp>
cudaError_t launch_entries(const AnyOp& op, cudaStream_t stream) {
  return with_entries_of(op, [&]<class Entries>(const Entries& entries) {
    return launch_flat(&r2r_kernel<Entries>, entries, entries.count, stream);
  });
}

}  // namespace

cudaError_t launch(const Preprocess& op, cudaStream_t stream) { return launch_entries(op, stream); }

cudaError_t launch(const Postprocess& op, cudaStream_t stream) {
  return launch_entries(op, stream);
}

}  // namespace updraft
