#pragma once

// Predicted times of offloaded calls, from work and bytes moved.

#include <bitset>

#include "dispatch/routing/cpu_model.hpp"
#include "dispatch/routing/lapack_kind.hpp"
#include "multi_gpu/plan/device_budget.hpp"

namespace updraft {

/// For each entry of a vector that is solved for.
constexpr double substitution_seconds = 0.1e-6;
constexpr double share_of_peak_flops = 0.75;

/// What offloading costs besides arithmetic. The defaults are for a PCIe 5 link.
struct OffloadCosts {
  static constexpr int most_copying_cores = 14;

  double link_byte_rate = updraft::link_byte_rate;
  double copy_byte_rate = 5e9;        ///< Of staging, by one core.
  double device_byte_rate = 1e12;     ///< Of a GPU's own memory.
  double call_seconds = 220e-6;       ///< Of one that moves next to nothing.
  double transform_seconds = 160e-6;  ///< Likewise. It lacks a product's many small steps.
  double start_seconds = 0.5;
  double plan_seconds = 0.15;
  double least_speed_up = 1.1;  ///< A margin for a machine that has not been measured.
  /// How many times as long as the model says the solver was found to take over each column.
  ByLapackKind<double> column_factors{{1, 1, 1, 1}};

  bool gains(double cpu_seconds, double gpu_seconds) const {
    return cpu_seconds >= least_speed_up * gpu_seconds;
  }

  /// What a call takes beyond its bytes at the full rates, which a short one never reaches.
  double latency(const Call& call, double bytes) const {
    const double least = std::holds_alternative<Fft>(call) ? transform_seconds : call_seconds;
    return least * (1 + 7 * bytes / (bytes + 30e6));
  }

  /// The libraries are loaded by then.
  double further_start_seconds() const { return start_seconds * 2 / 3; }
};

struct Machine {
  int cores = 1;
  /// In the order of use. They are data-centre cards until the real ones are known.
  std::array<FlopRates, max_devices> gpus = alike({60e12, 30e12});
  int ranks_per_gpu = 1;  ///< They are taken to make their calls together, and so to take turns.
  int most_copy_threads = OffloadCosts::most_copying_cores;
  OffloadCosts costs{};
  bool has_mps = false;      ///< NVIDIA's service lets the ranks' calls overlap, as threads' do.
  int ranks_started = 0;     ///< Of the others.
  int callers = 1;           ///< Threads that make calls side by side. They divide the cores.
  int cards = 1;             ///< Over which those calls are spread.
  int spinning_threads = 0;  ///< The CPU library's, which keep cores busy between calls.

  /// Of the first GPU. The driver does part of it for one process at a time.
  double start_seconds() const {
    return costs.start_seconds * (std::max(1, ranks_per_gpu - ranks_started) + 2) / 3;
  }

  static std::array<FlopRates, max_devices> alike(FlopRates rates) {
    std::array<FlopRates, max_devices> all;
    all.fill(rates);
    return all;
  }
};

/// `kept_bytes` of its inputs are there already.
double gpu_seconds(const Call& call, const Machine& machine, int devices, double kept_bytes = 0);

/// The most bytes that can be staged, both directions together, in `seconds`.
Index bytes_staged_in(double seconds, const Machine& machine, int devices);

/// What a transform costs the first time its shape is offloaded to this many devices.
double first_use_seconds(const Fft& fft, const Machine& machine, int devices);

/// What offloaded calls to LAPACK have set up so far: cuSOLVER, each routine's kernels, and a
/// backup.
class SolverUse {
 public:
  double first_use_seconds(const Lapack& call) const;
  void add(const Lapack& call);

 private:
  static double backup_bytes(const Lapack& call);

  std::bitset<Routine::count> routines_;
  double backup_bytes_ = 0;
};

}  // namespace updraft
