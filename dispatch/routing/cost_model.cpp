#include "dispatch/routing/cost_model.hpp"

#include <algorithm>

#include "dispatch/routing/call_size.hpp"
#include "dispatch/routing/lapack_effort.hpp"
#include "multi_gpu/plan/device_grid.hpp"
#include "multi_gpu/plan/fft_task.hpp"
#include "multi_gpu/plan/split.hpp"
#include "multi_gpu/plan/transfer_layout.hpp"
#include "multi_gpu/run/pipeline.hpp"
#include "multi_gpu/staging/host_copy.hpp"

namespace updraft {
namespace {

constexpr double batch_item_latency = 40e-6;
constexpr double triangular_step_latency = 35e-6;
constexpr double transform_step_latency = 9e-6;

constexpr double solver_load_seconds = 0.1;
constexpr double routine_load_seconds = 0.05;

/// The driver takes the calls of a process's threads one at a time.
constexpr double share_of_latency_in_driver = 0.65;
/// A solver's small steps leave room on the card for another call's.
constexpr double share_of_card_in_small_steps = 0.6;
/// OpenBLAS's threads spin for about twice this, and meanwhile halve the speed of the copy threads.
constexpr double most_seconds_lost_to_spinning = 0.05;

constexpr double twiddle_flops = 60;
constexpr double pinning_byte_rate = 3e9;
/// Of one core, which has the kernel clear each page.
constexpr double populating_byte_rate = 4e9;
constexpr double refetching_byte_rate = 15e9;

int copying_cores(const Machine& machine) {
  return std::min({std::max(1, machine.cores / machine.callers), machine.most_copy_threads,
                   OffloadCosts::most_copying_cores});
}

/// How many whole calls the GPU runs, one after another, in the time of one.
int turns(const Machine& machine) { return machine.has_mps ? 1 : machine.ranks_per_gpu; }

double host_copy_rate(const Machine& machine) {
  return machine.costs.copy_byte_rate * copying_cores(machine);
}

double link_rate(const Machine& machine, int devices) {
  return machine.costs.link_byte_rate * devices / turns(machine);
}

using updraft::copy_weight;

double copy_weight(const Samples& samples) {
  return copy_weight(TransferLayout(samples.whole(), 0).host);
}

double bytes_of(const Samples& samples) { return updraft::bytes_of(samples.whole()); }

Index most_tasks(const Fft& fft) { return fft.batch() / least_batch_of_task(fft); }

/// What a call asks of the links together, and the time that its small steps take one after
/// another.
struct Demand {
  double up = 0;
  double down = 0;
  double serial_seconds = 0;
  bool overlapped = true;
  double ramp = 0;        ///< The bytes that pass before uploads and downloads overlap to any gain.
  double spared = 0;      ///< The part of `up` and `down` that no thread copies.
  double unevenness = 1;  ///< The busiest device's share, over the mean.
};

/// A panel that several devices need is staged once. It is taken to cross each one's link, as it
/// must unless they are peers.
Demand demand_of(const Product& product, int devices) {
  const auto weight = [](const Factor& factor) {
    return copy_weight(factor.stored) / (factor.is_symmetric() ? 2 : 1);
  };
  const bool is_triangle = product.written.uplo != Uplo::both;
  const double a = weight(product.a);
  const double b = is_triangle && product.a.stored == product.b.stored ? 0 : weight(product.b);
  const Grid grid = is_triangle ? Grid{devices, devices} : device_grid(product, devices);
  const double up = a * static_cast<double>(grid.columns) + b * static_cast<double>(grid.rows);
  return {.up = up, .down = copy_weight(product.c) / (is_triangle ? 2 : 1), .spared = up - a - b};
}

Demand demand_of(const Batch& batch, int devices) {
  const int sharers = std::ssize(batch.products) < devices ? devices : 1;
  Demand sum;
  for (const Product& product : batch.products) {
    const Demand one = demand_of(product, sharers);
    sum.up += one.up;
    sum.down += one.down;
    sum.spared += one.spared;
    sum.serial_seconds += batch_item_latency * sharers / devices;
  }
  return sum;
}

Demand demand_of(const Triangular& op, int devices) {
  const auto steps = static_cast<double>(divide_up(op.order(), Device::triangular_order));
  const double a = copy_weight(op.a.stored) / 2;
  // trmm needs all of B before its first step.
  return {a * devices + copy_weight(op.b),
          copy_weight(op.b),
          steps * triangular_step_latency,
          op.solves,
          0,
          a * (devices - 1)};
}

Demand demand_of(const MatrixVector& op, int /*devices*/) {
  const double substitution =
      op.solves() ? substitution_seconds * static_cast<double>(op.rows()) : 0;
  return {(op.is_resident ? 0 : bytes_read(op)) + copy_weight(op.x.stored),
          copy_weight(op.y.stored), substitution, false};
}

Demand demand_of(const Fft& fft, int devices) {
  const double in = copy_weight(fft.in);
  const double out = copy_weight(fft.out);
  const double ramp = Pipeline::staging_bytes;
  if (!gains_from_passes(fft, devices)) {
    const Index tasks = most_tasks(fft);
    return {in,
            out,
            0,
            tasks >= Index{4} * devices,
            ramp,
            0,
            static_cast<double>(round_up(tasks, devices)) / static_cast<double>(tasks)};
  }
  const double scratch = bytes_of(fft.out);
  return {in + scratch, out + scratch, 0, true, 2 * ramp * devices, 2 * scratch};
}

Demand demand_of(const Lapack& call, int /*devices*/) {
  const LapackEffort effort = effort_of(call);
  return {effort.bytes_up, effort.bytes_down, effort.gpu_serial_seconds, false};
}

Demand demand_of(const Call& call, int devices) {
  return std::visit([&](const auto& any) { return demand_of(any, devices); }, call);
}

int devices_at_work(const Call& call, int devices) {
  devices = std::min(devices, most_devices(call));
  const auto* fft = std::get_if<Fft>(&call);
  if (fft == nullptr || gains_from_passes(*fft, devices)) return devices;
  return static_cast<int>(std::min<Index>(devices, most_tasks(*fft)));
}

/// Results are written past the caches. That slows a program's next pass over an array that it
/// transforms in place, and would have kept in them.
double refetching_seconds(const Call& call) {
  const auto* fft = std::get_if<Fft>(&call);
  const bool evicts = fft != nullptr && fft->overwrites_input() && stays_cached(*fft);
  return evicts ? bytes_of(fft->out) / refetching_byte_rate : 0;
}

double populating_seconds(const Call& call, const Machine& machine) {
  const auto* fft = std::get_if<Fft>(&call);
  if (fft == nullptr || !fft->has_fresh_output) return 0;
  return bytes_of(fft->out) / (populating_byte_rate * copying_cores(machine));
}

Precision precision_on_gpu(const Call& call) {
  const auto* fft = std::get_if<Fft>(&call);
  return fft != nullptr && fft->extension ? fft->extension->precision : precision_of(call);
}

/// A transform's latency covers one step, and no transfer hides the others of its first task.
double further_steps_seconds(const Call& call) {
  const auto* fft = std::get_if<Fft>(&call);
  return fft != nullptr ? (transforming_steps(*fft) - 1) * transform_step_latency : 0;
}

/// Twiddle factors are computed as they are needed, which shows on a card with weak FP64.
double flops_on_gpu(const Call& call) {
  const auto* fft = std::get_if<Fft>(&call);
  if (fft == nullptr || !fft->r2r) return flops(call);
  const View in = fft->extended_input();
  double sum = 0;
  for (int axis = 0; axis < fft->rank; ++axis) {
    const R2rKind kind = fft->r2r->kinds[axis];
    sum += flops(ffts_along(in, axis, kind));
    if (kind.type != 1 && kind.type < R2rKind::to_halfcomplex)
      sum += twiddle_flops * static_cast<double>(in.elements());
  }
  return sum;
}

}  // namespace

double gpu_seconds(const Call& call, const Machine& machine, int devices, double kept_bytes) {
  devices = devices_at_work(call, devices);
  Demand demand = demand_of(call, devices);
  demand.up = std::max(0.0, demand.up - kept_bytes);
  const auto [up, down, serial_seconds, overlapped, ramp, spared, unevenness] = demand;
  const double link = (overlapped ? std::min(std::max(up, down) + ramp, up + down) : up + down) /
                      link_rate(machine, devices);
  const double staging =
      std::max(link * unevenness, (up + down - spared) / host_copy_rate(machine));
  double peak = 0;
  for (int device = 0; device < devices; ++device)
    peak += machine.gpus[device].in(precision_on_gpu(call));
  const auto* lapack = std::get_if<Lapack>(&call);
  const double work = lapack != nullptr ? effort_of(*lapack).gpu_flops : flops_on_gpu(call);
  const double serial =
      serial_seconds * (lapack != nullptr ? machine.costs.column_factors[kind_of(*lapack)] : 1);
  const double bulk = unevenness * work / (share_of_peak_flops * peak);
  const auto* level2 = std::get_if<MatrixVector>(&call);
  const double reading =
      level2 != nullptr ? bytes_read(*level2) / machine.costs.device_byte_rate : 0;
  const double arithmetic = turns(machine) * (serial + bulk + reading);
  const double latency = machine.costs.latency(call, up + down);
  const double spinning = machine.spinning_threads > std::max(1, machine.cores / 2)
                              ? std::min(latency + staging, most_seconds_lost_to_spinning)
                              : 0;
  const double further_calls = 2 * (devices - 1);
  const double alone =
      turns(machine) * latency + machine.costs.call_seconds * further_calls +
      refetching_seconds(call) + further_steps_seconds(call) + populating_seconds(call, machine) +
      (overlapped ? std::max(staging + spinning, arithmetic) : staging + spinning + arithmetic);

  // Calls that overlap still queue for the link, the card and the driver.
  const auto queued =
      static_cast<int>(divide_up(machine.callers, machine.cards)) * machine.ranks_per_gpu;
  if (queued == turns(machine)) return alone;
  const double on_link = std::max(up, down) / (machine.costs.link_byte_rate * devices);
  const double in_driver = share_of_latency_in_driver * machine.costs.latency(call, 0);
  return std::max(
      alone, queued * std::max({on_link, share_of_card_in_small_steps * serial + bulk, in_driver}));
}

Index bytes_staged_in(double seconds, const Machine& machine, int devices) {
  const double rate = std::min(2 * link_rate(machine, devices), host_copy_rate(machine));
  return static_cast<Index>(std::min(seconds * rate, 0x1p62));
}

double first_use_seconds(const Fft& fft, const Machine& machine, int devices) {
  const bool in_passes = gains_from_passes(fft, devices);
  const double pinned =
      (fft.overwrites_input() ? bytes_of(fft.in) : 0) + (in_passes ? bytes_of(fft.out) : 0);
  return machine.costs.plan_seconds * devices_at_work(fft, devices) * (in_passes ? 2 : 1) +
         pinned / pinning_byte_rate;
}

double SolverUse::first_use_seconds(const Lapack& call) const {
  return (routines_.none() ? solver_load_seconds : 0) +
         (routines_[call.routine.index()] ? 0 : routine_load_seconds) +
         std::max(0.0, backup_bytes(call) - backup_bytes_) / pinning_byte_rate;
}

void SolverUse::add(const Lapack& call) {
  routines_.set(call.routine.index());
  backup_bytes_ = std::max(backup_bytes_, backup_bytes(call));
}

double SolverUse::backup_bytes(const Lapack& call) {
  return call.overwrites_input() ? effort_of(call).bytes_up : 0;
}

}  // namespace updraft
