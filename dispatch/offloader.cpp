#include "dispatch/offloader.hpp"

#include <cstdlib>
#include <memory>
#include <utility>

#include "core/host_program.hpp"

namespace updraft {
namespace {

/// Breaks a deadlock: the waiting thread may be in a constructor under dlopen, holding the loader's
/// lock, while CUDA wants that lock for the call in flight.
constexpr auto patience_with_other_calls = std::chrono::seconds(10);

}  // namespace

Offloader::Offloader(const Settings& settings, void (*at_exit)())
    : settings_(settings),
      at_exit_(at_exit),
      loader_(settings.backend),
      usable_(settings.mode != Mode::cpu),
      cores_(ProcessCores().count()),
      router_(cores_) {}

Offloader::Result Offloader::offer(const Op& op, double cpu_seconds, const FinishOnCpu& finish) {
  const bool forced = settings_.mode == Mode::gpu;
  if (!usable_ || !(forced || Router::might_gain(op, cpu_seconds, cores_))) return Result::declined;
  const auto allowance = forced ? Allowance{} : route(op, cpu_seconds);
  if (!allowance) return Result::declined;

  std::unique_lock lock(engine_mutex_, patience_with_other_calls);
  if (!lock || !usable_ || !start()) return Result::declined;
  // The route may have been chosen before the real card was known.
  if (!forced && !still_gains(op, cpu_seconds, *allowance)) return Result::declined;
  const Outcome outcome = in_engine([&] { return engine_->run(op, *allowance); });
  // cuBLAS and cuFFT each add exit handlers when first used.
  if (outcome.finished && !std::exchange(kinds_run_[op.index()], true)) std::atexit(at_exit_);
  lock.unlock();

  if (outcome.finished) return Result::offloaded;
  // After a failure no other thread touches the engine.
  const bool failed = outcome.status.code == Status::Code::failed;
  if (!failed || !finish || !engine_->wrote_output()) return Result::declined;
  engine_->for_each_unwritten(finish);
  return Result::recovered;
}

std::optional<Allowance> Offloader::route(const Op& op, double cpu_seconds) {
  const std::scoped_lock lock(router_mutex_);
  return router_.decide(op, cpu_seconds, std::this_thread::get_id());
}

bool Offloader::still_gains(const Op& op, double cpu_seconds, const Allowance& allowance) {
  const std::scoped_lock lock(router_mutex_);
  return router_.gains_on(allowance.devices, op, cpu_seconds);
}

bool Offloader::start() {
  if (started_) return true;
  if (engine_ == nullptr) {
    attempted_ = true;
    std::atexit(at_exit_);
    // By now the program's own threads exist, and show which cores are its to use.
    const ProcessCores cores;
    cores_ = cores.count();
    engine_ = new Engine({[this](Backend*& backend) { return loader_.load(backend); },
                          settings_.gpus, settings_.gpu_memory.value_or(unlimited), cores});
  }
  started_ = in_engine([&] { return engine_->start(); }).finished;
  if (!started_) return false;
  std::atexit(at_exit_);
  const auto& devices = engine_->usage().devices;
  const std::scoped_lock lock(router_mutex_);
  router_.learn(static_cast<int>(devices.size()), {cores_, devices[0].info.rates});
  return true;
}

template <class Action>
Outcome Offloader::in_engine(Action action) {
  engine_user_ = std::this_thread::get_id();
  const Outcome outcome = action();
  engine_user_ = std::thread::id();
  react_to(outcome.status);
  return outcome;
}

void Offloader::react_to(const Status& status) {
  const bool for_good =
      status.code == Status::Code::failed || status.code == Status::Code::no_device;
  if (for_good) usable_ = false;
  if (status.ok() || status.code == Status::Code::no_device) return;
  if (!for_good && std::exchange(warned_of_decline_, true)) return;
  warn("%s failed (%s); %s", status.action, status.reason,
       for_good ? "using the CPU from now on" : "such calls run on the CPU");
}

void Offloader::shut_down() {
  usable_ = false;
  // A signal handler may call exit on the very thread that is inside the engine.
  if (engine_user_ != std::this_thread::get_id()) const std::scoped_lock wait(engine_mutex_);
}

void Offloader::reset_after_fork() {
  std::construct_at(&router_mutex_);
  std::construct_at(&engine_mutex_);
  // The engine's threads did not come along, and CUDA cannot be restarted in a child.
  if (attempted_) usable_ = false;
  engine_ = nullptr;
}

Usage Offloader::usage() const { return engine_ != nullptr ? engine_->usage() : Usage{}; }

}  // namespace updraft
