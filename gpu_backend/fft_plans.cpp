#include "gpu_backend/fft_plans.hpp"

#include <cufftXt.h>

#include <algorithm>

namespace updraft {

FftPlans::Shape::Shape(const Fft& fft)
    : precision(fft.in.precision), rank(fft.rank), batch(fft.batch()) {
  for (int axis = 0; axis < rank; ++axis) extents[rank - 1 - axis] = fft.in.axes[axis].extent;
}

Status FftPlans::prepare(const Fft& fft, Index& workspace_bytes) {
  Plan& plan = plan_for(fft);
  workspace_bytes = static_cast<Index>(plan.workspace_bytes);
  const Status status = plan.status;
  if (status.code == Status::Code::out_of_memory) plan = {};  // There may be more next time.
  return status;
}

Status FftPlans::run(const Fft& fft, Address workspace) {
  const Plan& plan = plan_for(fft);
  if (!plan.status.ok()) return plan.status;
  void* data = pointer_to(fft.in.address);
  if (plan.workspace_bytes > 0) UPDRAFT_TRY(cufftSetWorkArea, plan.handle, pointer_to(workspace));
  UPDRAFT_TRY(cufftXtExec, plan.handle, data, data, fft.forward ? CUFFT_FORWARD : CUFFT_INVERSE);
  return {};
}

FftPlans::Plan& FftPlans::plan_for(const Fft& fft) {
  const Shape shape(fft);
  auto* plan = std::ranges::find(plans_, shape, &Plan::shape);
  if (plan == plans_.end()) {
    plan = std::ranges::min_element(plans_, {}, &Plan::last_use);
    if (plan->status.ok()) cufftDestroy(plan->handle);
    *plan = {shape};
    plan->status = checked(cufftCreate(&plan->handle), "cufftCreate");
    if (plan->status.ok()) {
      plan->status = make(*plan);
      if (!plan->status.ok()) cufftDestroy(plan->handle);
    }
    // A plan that cannot be made says nothing about other shapes.
    if (plan->status.code == Status::Code::failed) plan->status.code = Status::Code::unsupported;
  }
  plan->last_use = ++uses_;
  return *plan;
}

Status FftPlans::make(Plan& plan) const {
  Shape& shape = plan.shape;
  UPDRAFT_TRY(cufftSetAutoAllocation, plan.handle, 0);
  UPDRAFT_TRY(cufftMakePlanMany64, plan.handle, shape.rank, shape.extents.data(), nullptr, 1, 0,
              nullptr, 1, 0, is_double(shape.precision) ? CUFFT_Z2Z : CUFFT_C2C, shape.batch,
              &plan.workspace_bytes);
  UPDRAFT_TRY(cufftSetStream, plan.handle, stream_);
  return {};
}

}  // namespace updraft
