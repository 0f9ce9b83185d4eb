#include "dispatch/offloader.hpp"

#include <cstdlib>
#include <memory>
#include <utility>

#include "core/host_program.hpp"

namespace updraft {

Offloader::Offloader(const Settings& settings, int cores, void (*at_exit)())
    : settings_(settings),
      cores_(cores),
      at_exit_(at_exit),
      loader_(settings.backend),
      usable_(settings.mode != Mode::cpu),
      router_(cores) {}

Offloader::Result Offloader::offer(const Op& op, double cpu_seconds, const FinishOnCpu& finish) {
  const auto allowance = usable_ ? route(op, cpu_seconds) : std::nullopt;
  if (!allowance) return Result::declined;
  const Outcome outcome = run(op, *allowance);
  if (outcome.finished) return Result::offloaded;
  // No lock is needed from here: after a failure no other thread touches the engine.
  const bool failed = outcome.status.code == Status::Code::failed;
  if (!failed || !finish || !engine_->wrote_output()) return Result::declined;
  engine_->for_each_unwritten(finish);
  return Result::recovered;
}

std::optional<Allowance> Offloader::route(const Op& op, double cpu_seconds) {
  if (settings_.mode == Mode::gpu) return Allowance{};
  if (!Router::might_gain(op, cpu_seconds, cores_)) return std::nullopt;
  const std::scoped_lock lock(router_mutex_);
  return router_.decide(op, cpu_seconds);
}

Outcome Offloader::run(const Op& op, const Allowance& allowance) {
  const std::scoped_lock lock(engine_mutex_);
  if (!usable_) return {};
  if (engine_ == nullptr) {
    started_ = true;
    engine_ = new Engine({[this](Backend*& backend) { return loader_.load(backend); },
                          settings_.gpus, settings_.gpu_memory.value_or(unlimited), cores_});
  }
  engine_user_ = std::this_thread::get_id();
  const Outcome outcome = engine_->run(op, allowance);
  engine_user_ = std::thread::id();
  react_to(outcome.status);

  // cuBLAS and cuFFT each add exit handlers when first used.
  const auto& devices = engine_->usage().devices;
  if (usable_ && !devices.empty() && !kinds_run_[op.index()]) {
    kinds_run_[op.index()] = true;
    std::atexit(at_exit_);
    const std::scoped_lock router_lock(router_mutex_);
    router_.learn(static_cast<int>(devices.size()), devices[0].info.rates);
  }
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
  if (started_) usable_ = false;
  engine_ = nullptr;
}

Usage Offloader::usage() const { return engine_ != nullptr ? engine_->usage() : Usage{}; }

}  // namespace updraft
