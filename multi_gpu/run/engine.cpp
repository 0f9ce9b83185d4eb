#include "multi_gpu/run/engine.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/host_program.hpp"
#include "core/lapack/description.hpp"
#include "multi_gpu/keeping/kept_use.hpp"
#include "multi_gpu/run/supervisor.hpp"

namespace updraft {
namespace {

using Pause = CopyThreadPool::Pause;
using Role = CopyThreadPool::Role;

Reason reason_for(const Status& status, Reason if_ok) {
  switch (status.code) {
    case Status::Code::ok:
      return if_ok;
    case Status::Code::over_limit:
    case Status::Code::out_of_memory:
      return Reason::memory;
    case Status::Code::unsupported:
      return Reason::unsupported;
    case Status::Code::rejected:
    case Status::Code::inaccurate:
    case Status::Code::miscounted:
      return Reason::numerical;
    default:
      return Reason::no_gpu;
  }
}

/// An offload that is destroyed also when a signal handler jumps out of its scope.
class ScopedOffload {
 public:
  ScopedOffload(SharedResources& shared, const Call& call, const Allowance& allowance,
                KeptUse* use = nullptr)
      : offload_(std::in_place, shared, call, allowance, use) {}
  Offload* get() { return offload_ ? &*offload_ : nullptr; }
  Offload* operator->() { return get(); }

 private:
  static void destroy(const void* self) {
    static_cast<const ScopedOffload*>(self)->offload_.reset();
  }

  mutable std::optional<Offload> offload_;
  OnJump on_jump_{destroy, this};
};

}  // namespace

Engine::Engine(EngineOptions options)
    : shared_{DevicePool(std::move(options.pool)), Peers(options.peer_copies), options.kept},
      threads_(options.threads, options.cores) {}

/// Prepares on the leader, and then carries out the offload's execution if it has one. The outcome
/// is finished if the preparation succeeded.
Outcome Engine::run_on_threads(const Prepare& prepare, const Offload* offload,
                               const Allowance& allowance) {
  Supervisor supervisor(shared_.devices, threads_, allowance.patience);
  Status status = Watchdog::hung;  // Unless the leader comes back.
  const auto prepare_or_stop = [&] {
    last_execution_.reset();
    try {
      const Status listed = shared_.devices.list();
      status = listed.ok() ? prepare() : listed;
    } catch (const std::exception&) {
      status = {Status::Code::out_of_memory, "preparing a call", "out of host resources"};
    }
  };
  const auto execution = [&] { return offload != nullptr ? offload->execution() : nullptr; };
  const auto work = [&](Role role) {
    return offload != nullptr ? offload->work(role, supervisor.cancelled()) : Pause::all_done;
  };
  const CopyThreadPool::Supervise supervise = [&] { supervisor.look(); };
  const auto abandon = [&] {
    supervisor.cancel();
    threads_.finish(supervise);
    settle(execution(), supervisor);
  };
  const int groups = std::min(allowance.devices, shared_.devices.count_working());
  const OnJump on_jump(abandon);
  bool ran = false;
  {
    const SignalsAllowed allowed;
    ran = threads_.run(std::cref(prepare_or_stop), std::cref(work), groups, supervise,
                       allowance.cores);
  }
  if (!ran) return {.status = {}, .reason = Reason::loading};
  settle(execution(), supervisor);
  return {.finished = status.ok(), .status = status, .reason = Reason::memory};
}

/// Leaves every device idle, or retired.
void Engine::settle(Execution* execution, Supervisor& supervisor) {
  bool is_halted = execution == nullptr || !(execution->needs_halt() || supervisor.saw_hang());
  const auto halt = [&] {
    execution->halt();
    is_halted = true;
  };
  // The leader may be lost in a further device, or be kept out by a library that is being loaded.
  while (!is_halted && threads_.has_leader()) {
    const SignalsAllowed allowed;
    threads_.run(
        std::cref(halt), [](Role) { return Pause::all_done; }, 1, [&] { supervisor.look(); },
        CoreShare::least());
  }
  if (!is_halted) {
    supervisor.cut_off_all();
    halt();
  }
  if (!supervisor.saw_hang()) return;
  ++hangs_;
  shared_.devices.retire_hung();
  shared_.backup.abandon();
  shared_.scratch.abandon();
}

/// `attempt` sets the outcome, and says whether the call could start afresh.
template <class Attempt>
Outcome Engine::until_no_device_fails(Attempt attempt) {
  DevicePool& pool = shared_.devices;
  const auto count_retired = [&] { return std::ssize(devices()) - pool.count_working(); };
  for (Outcome outcome;;) {
    const Index retired = count_retired();
    const bool repeatable = attempt(outcome);
    if (count_retired() == retired) {
      outcome.reason = reason_for(outcome.status, outcome.reason);
      return outcome;
    }
    const bool any_left = pool.count_working() > 0;
    outcome.status = any_left ? Status{} : Status{Status::Code::no_device};
    outcome.reason = Reason::gpu_failed;
    if (outcome.finished || !repeatable || !any_left) return outcome;
  }
}

/// For work that copies nothing, and so has no use for the other threads.
Outcome Engine::on_leader(const Prepare& prepare, const Allowance& allowance) {
  Outcome outcome = until_no_device_fails([&](Outcome& attempted) {
    attempted =
        run_on_threads(prepare, nullptr,
                       {.devices = 1, .patience = allowance.patience, .cores = CoreShare::least()});
    return true;
  });
  outcome.reason = reason_for(outcome.status, outcome.reason);
  return outcome;
}

Outcome Engine::list(const Allowance& allowance) {
  return on_leader([] { return Status{}; }, allowance);
}

Outcome Engine::start(const Allowance& allowance) {
  std::vector<Gpu*> first;
  return on_leader([&] { return shared_.devices.choose({}, 1, first, allowance.first_device); },
                   allowance);
}

Outcome Engine::prepare_steps(const Call& call, const Allowance& allowance) {
  ScopedOffload offload(shared_, call, allowance);
  return on_leader([&] { return offload->prepare_steps(); }, allowance);
}

Outcome Engine::release(const Allowance& allowance, bool closes_libraries) {
  const auto release_all = [&] {
    shared_.backup.reset();
    shared_.scratch.reset();
    shared_.devices.release(closes_libraries);
    return Status{};
  };
  return on_leader(release_all, allowance);
}

Outcome Engine::free_dropped_matrices(const Allowance& allowance) {
  const auto free_all = [&] {
    free_dropped(*shared_.kept, shared_.devices);
    return Status{};
  };
  return on_leader(free_all, allowance);
}

Outcome Engine::run(const Call& call, Allowance allowance, KeptUse* use) {
  allowance.devices = std::min(allowance.devices, most_devices(call));
  return until_no_device_fails([&](Outcome& outcome) {
    const int working = shared_.devices.count_working();
    const auto is_repeatable = [&] { return !outcome.lost && !outcome.partial; };
    // Workspace, or other users of a GPU, may need more room than kept matrices had left.
    const auto lacks_room = [&] {
      return !outcome.finished && is_repeatable() && shared_.devices.count_working() >= working &&
             reason_for(outcome.status, outcome.reason) == Reason::memory;
    };
    do {
      outcome = attempt_each_method(call, allowance, use);
    } while (shared_.kept != nullptr && lacks_room() && shared_.kept->drop_least_recently_used());
    return is_repeatable();
  });
}

Outcome Engine::attempt_each_method(const Call& call, const Allowance& allowance, KeptUse* use) {
  const auto has_copy = [&] { return use != nullptr && !use->refusal(); };
  Outcome outcome;
  if (has_copy()) outcome = attempt_in_stages(call, allowance, *use);
  if (!has_copy()) outcome = attempt(call, allowance);
  const auto* lapack = std::get_if<Lapack>(&call);
  for (auto next = lapack != nullptr ? next_attempt(*lapack, outcome.status) : std::nullopt; next;
       next = next_attempt(*next, outcome.status))
    outcome = attempt(*next, allowance);
  return outcome;
}

Outcome Engine::attempt_in_stages(const Call& call, Allowance allowance, KeptUse& use) {
  allowance.devices = use.least_shards();
  allowance.cores.expects_another = true;
  const int earlier_hangs = hangs_;
  for (const int cores = allowance.cores.cores;;) {
    allowance.cores.cores = std::min(cores, use.useful_threads(call));
    Outcome outcome = attempt(call, allowance, &use);
    const bool has_failed = outcome.status.is_for_good() || hangs_ > earlier_hangs;
    const bool ran = outcome.reason != Reason::loading;
    const bool finished =
        use.stage() == KeptUse::Stage::scan ? ran && outcome.status.ok() : outcome.finished;
    if (use.end_stage(finished, ran && !has_failed) && !has_failed) continue;
    outcome.finished &= use.stage() == KeptUse::Stage::compute;
    return outcome;
  }
}

Outcome Engine::attempt(const Call& call, const Allowance& allowance, KeptUse* use) {
  ScopedOffload offload(shared_, call, allowance, use);
  const int earlier_hangs = hangs_;
  Outcome outcome = run_on_threads([&] { return offload->prepare(); }, offload.get(), allowance);
  std::shared_ptr<const Execution> execution = offload->take_execution();
  wrote_output_ =
      execution && (is_blas(call) ? execution->wrote_in_last_phase() : execution->wrote_output());
  if (!execution) {
    if (std::exchange(outcome.finished, false)) outcome.reason = offload->refusal();
  } else if (execution->finished()) {
    // A failure on one device may be seen just after the last chunk went home.
    outcome.status = execution->status();
    if (allowance.is_counted) execution->record_usage();
    peak_pinned_bytes_ =
        std::max(peak_pinned_bytes_,
                 shared_.devices.pinned_bytes() + shared_.backup.bytes() + shared_.scratch.bytes());
    last_execution_ = std::move(execution);
  } else {
    outcome.finished = false;
    outcome.status = execution->status();
    outcome.lost =
        execution->lost_work() && (offload->has_operands_on_gpu() ||
                                   (hangs_ > earlier_hangs && execution->may_still_write()));
    if (wrote_output_) execution->restore_input();
    if (wrote_output_ && is_blas(call)) outcome.partial = std::move(execution);
  }
  return outcome;
}

Outcome Engine::rehearse(const Call& call, const Allowance& allowance) {
  return until_no_device_fails([&](Outcome& outcome) {
    ScopedOffload offload(shared_, call, allowance);
    outcome =
        run_on_threads([&] { return offload->prepare(); }, nullptr,
                       {.devices = 1, .patience = allowance.patience, .cores = CoreShare::least()});
    if (outcome.finished) outcome.reason = offload->refusal();
    outcome.finished = offload->execution() != nullptr;
    return true;
  });
}

}  // namespace updraft
