#include "gpu_backend/checks.hpp"

#include <algorithm>

#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

using Code = Status::Code;

template <class Verdict, class AnyCheck>
Status start(const AnyCheck& check, Address workspace, cudaStream_t stream) {
  UPDRAFT_TRY(cudaMemsetAsync, pointer_to(workspace), 0, sizeof(Verdict), stream);
  UPDRAFT_TRY(launch, check, pointer_to<Verdict>(workspace), stream);
  return {};
}

template <class Verdict, class AnyCheck, class Accepts>
Status judge(const AnyCheck& check, Address workspace, cudaStream_t stream, Code otherwise,
             Accepts accepts) {
  Verdict verdict{};
  Status status = start<Verdict>(check, workspace, stream);
  if (status.ok()) status = await_verdict(workspace, stream, verdict);
  return status.ok() && !accepts(verdict) ? Status{otherwise} : status;
}

}  // namespace

Status run(const Check& check, Address workspace, cudaStream_t stream) {
  return judge<Findings>(check, workspace, stream, Code::rejected,
                         [&](const Findings& findings) { return check.accepts(findings); });
}

Status run(const Compare& compare, Address workspace, cudaStream_t stream) {
  return judge<LongestRows>(
      compare, workspace, stream, Code::inaccurate, [&](const LongestRows& rows) {
        return compare.accepts(std::ranges::max(rows.difference), std::ranges::max(rows.expected));
      });
}

Status run(const CheckReflectors& check, Address workspace, cudaStream_t stream) {
  return judge<int>(check, workspace, stream, Code::inaccurate,
                    [](int has_failed) { return has_failed == 0; });
}

Status run(const KernelCall& call, Address workspace, cudaStream_t stream) {
  if (!call.judges) return checked(launch(call, nullptr, stream), "starting a kernel");
  KernelVerdict verdict{};
  Status status = start<KernelVerdict>(call, workspace, stream);
  if (status.ok()) status = await_verdict(workspace, stream, verdict);
  return status.ok() ? Status{.code = verdict.code, .counted = verdict.counted} : status;
}

Status run(const Perturb& perturb, Address workspace, cudaStream_t stream) {
  if (const Status status = start<Findings>(Check{perturb.data}, workspace, stream); !status.ok())
    return status;
  UPDRAFT_TRY(launch, perturb, pointer_to<Findings>(workspace), stream);
  return {};
}

}  // namespace updraft
