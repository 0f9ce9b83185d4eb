#include "dispatch/gpu_runner.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/forks_deferred.hpp"
#include "core/messages.hpp"
#include "core/own_threads.hpp"
#include "dispatch/exit_deadline.hpp"
#include "dispatch/warm_up.hpp"
#include "multi_gpu/keeping/kept_use.hpp"
#include "multi_gpu/watching/own_gpu_code.hpp"

namespace updraft {
namespace {

/// A call that holds an engine ends by itself, even if its GPU hangs.
constexpr auto until_free = std::chrono::nanoseconds::max();

/// CUDA's exit handlers can crash a thread that is in CUDA, so exit waits for the step at hand.
/// That takes a fraction of a second, unless it hangs or wants the loader's lock from the exiting
/// thread.
constexpr std::chrono::milliseconds patience_with_background = std::chrono::seconds(20);

/// How many times its whole predicted time a call may go without progress, beyond the floor that
/// `Allowance` sets. Other jobs may share the card, and a solver may try several slower methods.
constexpr double slowest_plausible_ratio = 200;

/// They are a second apart. Taking the memory anew costs about a hundredth of that time.
constexpr int looks_until_release = 2;

/// With the solver's copies and workspace.
constexpr Index most_memory_over_operands = 8;

std::optional<std::chrono::milliseconds> read_patience_in_tests() {
  const char* text = secure_getenv("UPDRAFT_TEST_PATIENCE_MS");
  if (text == nullptr) return std::nullopt;
  return std::chrono::milliseconds(std::atoi(text));
}

void call_at_exit(void (*handler)()) {
  const ForksDeferred deferred;
  std::atexit(handler);
}

/// A batch's products do not outlast its call.
Call lasting_copy_of(const Call& call) {
  const auto* batch = std::get_if<Batch>(&call);
  return batch != nullptr ? Call(batch->products.front()) : call;
}

}  // namespace

GpuRunner::GpuRunner(const Settings& settings, void (*at_exit)(), void (*at_forced_exit)(),
                     Backend* backend)
    : settings_(settings),
      at_exit_(at_exit),
      at_forced_exit_(at_forced_exit),
      patience_in_tests_(read_patience_in_tests()),
      loader_(settings.backend),
      backend_(backend) {}

BackgroundThread GpuRunner::make_background_thread() {
  return BackgroundThread([this] {
    bool any_holds = false;
    in_background([&] { return any_holds = release_idle_memory(); });
    return any_holds;
  });
}

void GpuRunner::close(Reason reason) {
  Reason expected = still_open;
  closed_.compare_exchange_strong(expected, reason);
}

Allowance GpuRunner::with_patience(Allowance allowance, double gpu_seconds) const {
  allowance.patience += std::chrono::duration<double>(slowest_plausible_ratio * gpu_seconds);
  if (patience_in_tests_) allowance.patience = *patience_in_tests_;
  return allowance;
}

bool GpuRunner::needs_gpu(const Call& call) {
  std::optional<ForksDeferred> deferred;  // Through the first query, which starts CUDA.
  if (backend_ == nullptr && !cannot_locate_) {
    deferred.emplace();
    Backend* backend = nullptr;
    std::string error;
    if (loader_.load(backend, error).ok()) backend_ = backend;
    cannot_locate_ = backend == nullptr;
  }
  Backend* const backend = backend_;
  if (backend == nullptr) return false;
  bool found = false;
  for_each_operands(call, [&](const Operands& operands) {
    for (const View& view : {operands.output, operands.inputs[0], operands.inputs[1]}) {
      found = found || (view.elements() > 0 && backend->locate(view).memory == Memory::device);
    }
  });
  return found;
}

// Only engine 0 can find it not yet loaded.
Status GpuRunner::load(Backend*& backend) {
  backend = backend_;
  const Status status = backend != nullptr ? Status{} : loader_.load(backend, load_error_);
  if (status.ok()) backend_ = backend;
  return status;
}

void GpuRunner::configure(const Rank& rank) {
  if (engines_.is_configured()) return;
  exit_after_programs_last_thread();
  if (has_library(read_mappings(), "libcuda.so")) program_uses_cuda_ = true;
  if (program_uses_cuda_ && (backend_ == nullptr || settings_.device_pointers))
    note_that_program_loaded_driver();
  call_at_exit(at_exit_);
  // By now the program's own threads exist, and show which cores are its to use.
  const ProcessCores cores;
  const int own_cores = cores.share_among(settings_.rank.count);
  engines_.configure({{[this](Backend*& backend) { return load(backend); }, settings_.gpus,
                       settings_.gpu_memory.value_or(unlimited), rank, settings_.arithmetic},
                      cores,
                      std::min(own_cores, settings_.copy_threads.value_or(own_cores)),
                      settings_.peer_copies,
                      &kept_});
}

Outcome GpuRunner::start(const Lease& lease, const Rank& rank, const Allowance& allowance) {
  if (has_started()) return {.finished = true, .status = {}};
  configure(rank);
  Engine& engine = lease.engine();
  Outcome outcome = in_engine(engine, [&] { return engine.start(with_patience(allowance)); });
  if (outcome.finished) {
    engines_.open_to_all();
    call_at_exit(at_exit_);
  }
  return outcome;
}

Outcome GpuRunner::run(const Lease& lease, const Call& call, const Allowance& allowance,
                       KeptUse* use) {
  const Index bytes = operand_bytes(call) - (use != nullptr ? use->bytes_in_place() : 0);
  // Among several callers, the others are about to use their memory again.
  if (engines_.callers() == 1 &&
      engines_.ledger().lacks_room_for(most_memory_over_operands * bytes, allowance.processes))
    engines_.for_each_idle(0, [&](Engine& other) { return release(other); });
  Engine& engine = lease.engine();
  background_.resume_chore();
  Outcome outcome = in_engine(engine, [&] { return engine.run(call, allowance, use); });
  if (outcome.lost) give_up(EXIT_FAILURE, "a GPU failed while it held a call's operands");
  // cuBLAS, cuFFT and cuSOLVER each add exit handlers when first used, even for a call that does
  // not finish.
  std::atomic<bool>& has_run = kinds_run_[call.index()][outcome.finished ? 1 : 0];
  if (!has_run && !has_run.exchange(true)) call_at_exit(at_exit_);
  return outcome;
}

Outcome GpuRunner::rehearse(const Lease& lease, const Call& call, const Allowance& allowance) {
  Engine& engine = lease.engine();
  background_.resume_chore();
  return in_engine(engine, [&] { return engine.rehearse(call, allowance); });
}

Outcome GpuRunner::run_alone(const Call& call, const Allowance& allowance) {
  const Lease lease(engines_, 0, until_free);
  Outcome outcome;
  if (!lease.is_held() || closed()) return outcome;
  release(lease.engine());
  engines_.with_all_others([&](Engine& engine) { release(engine); },
                           [&] { outcome = run(lease, call, allowance); });
  return outcome;
}

bool GpuRunner::release(Engine& engine, bool closes_libraries) {
  return in_engine(engine, [&] { return engine.release(with_patience({}), closes_libraries); })
      .finished;
}

bool GpuRunner::program_uses_cuda() {
  return program_uses_cuda_ = program_uses_cuda_ || has_own_cuda(read_mappings());
}

// A call that holds the engine frees the matrices itself, or leaves them to the next look.
bool GpuRunner::release_idle_memory() {
  kept_.drop_idle(looks_until_release);
  if (kept_.has_dropped()) {
    if (const Lease lease(engines_, 0, {}); lease.is_held()) {
      Engine& engine = lease.idle_engine();
      in_engine(engine, [&] { return engine.free_dropped_matrices(with_patience({})); });
    }
  }
  const auto release_all = [&](Engine& engine) { return release(engine, !program_uses_cuda()); };
  // A call on device memory cannot go to the CPU, so it must find its staging and its block.
  return (!settings_.device_pointers && engines_.for_each_idle(looks_until_release, release_all)) ||
         !kept_.is_empty();
}

// From here on a forked child is barred, whenever the start really begins.
void GpuRunner::set_up_later(const Call& call, const Rank& rank, const Allowance& allowance) {
  configure(rank);
  background_.add([this, shape = lasting_copy_of(call), allowance] { set_up(shape, allowance); });
}

/// Runs one step unless the process is ending, and says whether the step went well.
template <class Action>
bool GpuRunner::in_background(const Action& action) {
  background_in_cuda_.try_lock_for(until_free);
  const auto unlock = [](EngineMutex* mutex) { mutex->unlock(); };
  const std::unique_ptr<EngineMutex, decltype(unlock)> lock(&background_in_cuda_, unlock);
  return !is_background_stopped_ && !closed() && action();
}

// No call runs before the start, so its set-up can use the engine that the calls will get. Loading
// comes first, since a caller in a constructor would hold it up while waiting for that engine.
void GpuRunner::set_up(const Call& call, Allowance allowance) {
  const auto load_libraries = [&] {
    Backend* backend = nullptr;
    if (std::string error; backend_ == nullptr && loader_.load(backend, error).ok())
      backend_ = backend;
    call_at_exit(at_exit_);
    return true;
  };
  if (!in_background(load_libraries)) return;
  const Lease lease(engines_, has_started() ? EnginePool::for_set_up : 0, {});
  allowance.devices = 1;
  allowance.cores = CoreShare::least();
  allowance.is_counted = false;
  allowance = with_patience(allowance);
  const auto step = [&](const auto& action) {
    return in_background([&] {
      Engine& engine = lease.engine();
      const bool finished = in_engine(engine, [&] { return action(engine); }).finished;
      call_at_exit(at_exit_);
      return finished;
    });
  };
  if (!lease.is_held() || !step([&](Engine& engine) { return engine.list(allowance); }) ||
      !step([&](Engine& engine) { return engine.start(allowance); }))
    return;
  background_.resume_chore();
  if (step([&](Engine& engine) { return engine.prepare_steps(call, allowance); })) {
    for_each_warm_up(call, [&](const Call& small) {
      return step([&](Engine& engine) { return engine.run(small, allowance); });
    });
  }
  engines_.open_to_all();
}

template <class Action>
Outcome GpuRunner::in_engine(Engine& engine, Action action) {
  // CUDA loads libraries as it goes, and the exit handlers of a half-loaded one crash a child.
  std::optional<ForksDeferred> deferred(std::in_place);
  const auto leave = [&] {
    after_engine(engine);
    deferred.reset();
    call_at_exit(at_exit_);  // The call may have been the first to use one of CUDA's libraries.
  };
  const OnJump on_jump(leave);
  Outcome outcome = action();
  after_engine(engine);
  react_to(outcome.status);
  return outcome;
}

void GpuRunner::after_engine(const Engine& engine) {
  report_retirements(engine);
  if (engine.has_hung()) limit_exit();
}

void GpuRunner::limit_exit() {
  if (!exit_has_deadline_.exchange(true))
    set_exit_deadline(with_patience({}).patience, at_forced_exit_);
}

// A GPU that is listed twice gets one line.
void GpuRunner::report_retirements(const Engine& engine) {
  const std::vector<DeviceUsage>& devices = engine.devices();
  const bool any_left = !std::ranges::all_of(devices, &DeviceUsage::is_retired);
  for (const DeviceUsage& device : devices) {
    const auto first = std::ranges::find(devices, device.ordinal, &DeviceUsage::ordinal);
    if (!device.is_retired() || reported_retired_[first - devices.begin()].exchange(true)) continue;
    warn("%s failed on GPU %d (%s); %s", device.failure.action, device.ordinal,
         device.failure.reason, any_left ? "going on without it" : "using the CPU from now on");
  }
}

void GpuRunner::react_to(const Status& status) {
  const bool for_good = status.is_for_good();
  if (for_good) close(has_started() ? Reason::gpu_failed : Reason::no_gpu);
  if (for_good) kept_.drop_all();
  if (status.ok() || status.code == Status::Code::no_device ||
      status.code == Status::Code::rejected || status.code == Status::Code::inaccurate)
    return;
  if (!for_good && warned_of_decline_.exchange(true)) return;
  warn("%s failed (%s); %s", status.action, status.reason,
       for_good ? "using the CPU from now on" : "such calls run on the CPU");
}

void GpuRunner::stop_background() {
  if (is_background_stopped_.exchange(true) && is_background_lost_) return;
  const auto patience = patience_in_tests_.value_or(patience_with_background);
  if (background_in_cuda_.try_lock_for(patience)) return background_in_cuda_.unlock();
  is_background_lost_ = true;
  limit_exit();
}

void GpuRunner::shut_down() {
  close(Reason::exiting);
  stop_background();
  // The engines of set-up have been waited for, and no call runs before the start.
  if (is_background_lost_ && !has_started()) return;
  for (int index = 0; index < EnginePool::most_callers; ++index)
    const Lease wait(engines_, index, until_free);
  kept_.drop_all();
}

void GpuRunner::reset_after_fork() {
  // The engines' threads did not come along, and CUDA cannot be restarted in a child.
  if (engines_.is_configured()) close(Reason::forked);
  std::construct_at(&engines_);
  std::construct_at(&kept_);
  new (&background_) BackgroundThread(make_background_thread());
  std::construct_at(&background_in_cuda_);
  if (backend_.exchange(nullptr) != nullptr) cannot_locate_ = true;
}

}  // namespace updraft
