#include "dispatch/keeping/kept_cost.hpp"

#include <algorithm>

#include "core/lapack/steps.hpp"
#include "dispatch/routing/call_size.hpp"

namespace updraft {
namespace {

// All for small pages, since the same calls must take the same routes whatever pages they get.
constexpr double scanning_byte_rate = 300e9;  ///< Of one core.
constexpr double watching_byte_rate = 15e9;
constexpr double faulting_byte_rate = 2.5e9;
constexpr double least_watching_seconds = 1e-3;

/// Of an ordinary call's latency: for a brief one, and for each further device in it.
constexpr double share_of_latency_in_place = 0.4;
constexpr double share_of_latency_for_shard = 0.1;

/// How many triangles are solved, one vector at a time. Zero if that is not how the call works.
double substitutions_in(const Call& call) {
  if (const auto* op = std::get_if<MatrixVector>(&call)) return op->solves() ? 1 : 0;
  if (const auto* op = std::get_if<Triangular>(&call))
    return op->solves ? static_cast<double>(op->vectors()) : 0;
  const auto* lapack = std::get_if<Lapack>(&call);
  if (lapack == nullptr) return 0;
  return static_cast<double>(triangles_in(*lapack) * vectors_solved_for(*lapack));
}

/// How often the whole operand is read.
double passes_in(const Call& call) {
  if (const auto* op = std::get_if<Triangular>(&call)) return static_cast<double>(op->vectors());
  return std::holds_alternative<Lapack>(call) ? substitutions_in(call) + 1 : 1;
}

}  // namespace

double kept_seconds(const Call& call, const KeptOperand& operand, Index watched_bytes,
                    const Machine& machine, int shards) {
  const auto bytes = static_cast<double>(operand.bytes());
  const int scanners = std::clamp(machine.cores, 1, std::max(1, machine.most_copy_threads));
  const double scan = static_cast<double>(watched_bytes) / (scanning_byte_rate * scanners);
  const double reading = bytes / machine.costs.device_byte_rate;
  const auto* lapack = std::get_if<Lapack>(&call);
  if (!is_used_in_place(call, operand) ||
      (lapack != nullptr && lapack->right_hand_sides() > most_vectors_solved_alone))
    return scan + gpu_seconds(call, machine, 1, bytes) + 2 * reading;

  const auto crossing = static_cast<double>(operand_bytes(call) - operand.view.bytes());
  const double peak = share_of_peak_flops * machine.gpus[0].in(precision_of(call));
  const double kernels =
      std::max(passes_in(call) * reading, flops(call) / peak) / shards +
      substitutions_in(call) * substitution_seconds * static_cast<double>(operand.view.rows());
  const double latency = machine.costs.latency(call, crossing) *
                         (share_of_latency_in_place + share_of_latency_for_shard * (shards - 1));
  // Threads take turns with a copy.
  return machine.callers *
         (machine.ranks_per_gpu * latency + sending_seconds(crossing * shards, machine) +
          std::max(scan, machine.ranks_per_gpu * kernels));
}

double sending_seconds(double bytes, const Machine& machine) {
  const auto both_ways = static_cast<double>(bytes_staged_in(1, machine, 1));
  return bytes / std::min(both_ways, machine.costs.link_byte_rate / machine.ranks_per_gpu);
}

double watching_seconds(Index watched_bytes) {
  if (watched_bytes == 0) return 0;
  return least_watching_seconds + static_cast<double>(watched_bytes) / watching_byte_rate;
}

double faulting_seconds(Index written_bytes) {
  return static_cast<double>(written_bytes) / faulting_byte_rate;
}

}  // namespace updraft
