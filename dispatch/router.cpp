#include "dispatch/router.hpp"

#include <algorithm>
#include <utility>

namespace updraft {
namespace {

/// A predicted gain smaller than this is within the model's error.
constexpr double least_speed_up = 1.2;

bool gains(double cpu_seconds, double gpu_seconds) {
  return cpu_seconds >= least_speed_up * gpu_seconds;
}

}  // namespace

bool Router::might_gain(const Op& op, double cpu_seconds, int cores) {
  return gains(cpu_seconds, gpu_seconds(op, Machine{cores}, 1));
}

std::optional<Allowance> Router::decide(const Op& op, double cpu_seconds, std::thread::id caller) {
  // Calls from several threads run side by side on the CPU, but take turns on the GPU.
  cpu_seconds /= count_callers(caller);
  const int wanted = fastest_device_count(op, devices_present_);
  while (devices_paid_for_ < wanted && saved_ >= further_device_seconds) {
    saved_ -= further_device_seconds;
    ++devices_paid_for_;
  }
  const int devices = fastest_device_count(op, devices_paid_for_);
  const double predicted = gpu_seconds(op, machine_, devices);
  if (!gains(cpu_seconds, predicted)) return std::nullopt;

  const double saving = cpu_seconds - predicted;
  const auto repay = [&](double& debt) { debt = std::max(0.0, debt - saving); };
  repay(start_debt_);
  if (first_use_seconds(op) > 0) {
    double& debt = debt_of(op);
    repay(debt);
    if (start_debt_ > 0 || debt > saved_) return std::nullopt;
    saved_ -= std::exchange(debt, 0);
  }
  if (start_debt_ > 0) return std::nullopt;
  saved_ += saving;
  return Allowance{devices, bytes_staged_in(cpu_seconds, machine_, devices)};
}

bool Router::gains_on(int devices, const Op& op, double cpu_seconds) const {
  return gains(cpu_seconds, gpu_seconds(op, machine_, devices));
}

int Router::count_callers(std::thread::id caller) {
  recent_callers_[calls_++ % recent_callers_.size()] = caller;
  auto callers = recent_callers_;
  auto* const end = callers.begin() + std::min(calls_, callers.size());
  std::sort(callers.begin(), end);
  return std::min(machine_.cores,
                  static_cast<int>(std::unique(callers.begin(), end) - callers.begin()));
}

void Router::learn(int devices, const Machine& machine) {
  devices_present_ = devices;
  machine_ = machine;
}

double& Router::debt_of(const Op& op) {
  const Debt fresh{output(op).packed_at(0), overwrites_input(op), first_use_seconds(op)};
  for (Debt& debt : debts_) {
    if (debt.shape == fresh.shape && debt.in_place == fresh.in_place) return debt.seconds;
  }
  return (debts_[next_debt_++ % debts_.size()] = fresh).seconds;
}

int Router::fastest_device_count(const Op& op, int most) const {
  int best = 1;
  for (int count = 2; count <= most; ++count) {
    if (gains(gpu_seconds(op, machine_, best), gpu_seconds(op, machine_, count))) best = count;
  }
  return best;
}

}  // namespace updraft
