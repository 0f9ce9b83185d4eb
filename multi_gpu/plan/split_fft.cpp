// Each device takes a range of a batch, in tasks that take turns in a ring of slots, so that one
// arrives while another leaves. Transforms that are too few or too large go in passes, each of
// which is such a batch.

#include <algorithm>
#include <cstdlib>

#include "multi_gpu/plan/fft_task.hpp"
#include "multi_gpu/plan/split.hpp"
#include "multi_gpu/plan/tiling.hpp"

namespace updraft {
namespace {

constexpr Index slots_in_ring = 8;

/// Enough tasks that the first upload and the last download, which overlap nothing, are short.
constexpr Index tasks_wanted = 32;
constexpr Index least_bytes_per_step = mebibyte;

/// Threads copy shorter runs of the host's memory at a fraction of their rate.
constexpr Index least_run_bytes = 2 * kibibyte;

Index byte_stride(const View& view, int axis) {
  return view.axes[axis].stride * element_bytes(view.precision);
}

Samples first_transform(Samples samples, int rank) {
  for (int axis = rank; axis < samples.view.rank; ++axis)
    samples.view = samples.view.slice(axis, {0, 1});
  return samples;
}

/// Whether no transform can overwrite the input of another.
bool are_independent(const Fft& fft) {
  if (!fft.overwrites_input() || fft.in == fft.out) return true;
  const View in = first_transform(fft.in, fft.rank).whole();
  const View out = first_transform(fft.out, fft.rank).whole();
  const Address low = std::min(in.lowest_address(), out.lowest_address());
  const Address high =
      std::max(in.lowest_address() + in.span_bytes(), out.lowest_address() + out.span_bytes());
  // The bytes that each transform reaches over.
  View reaches{.rank = 1, .axes = {{{static_cast<Index>(high - low), 1}}}};
  for (int axis = fft.rank; axis < fft.in.view.rank; ++axis) {
    if (byte_stride(fft.in.view, axis) != byte_stride(fft.out.view, axis)) return false;
    reaches.axes[reaches.rank++] = {fft.in.view.axes[axis].extent, byte_stride(fft.in.view, axis)};
  }
  return reaches.has_distinct_elements();
}

/// The fewest transforms whose part of the array has no runs that more would lengthen to good use.
Index batch_for_long_runs(const View& view, int rank) {
  Index wanted = 1;
  Index inner = 1;
  for (int axis = rank; axis < view.rank; inner *= view.axes[axis++].extent) {
    const Index stride = std::abs(byte_stride(view, axis));
    if (stride == 0 || stride >= least_run_bytes) continue;
    wanted = inner * std::min(view.axes[axis].extent, least_run_bytes / stride);
  }
  return wanted;
}

/// The transforms that take as long to send as their steps do to issue.
Index batch_worth_its_steps(const Fft& fft) {
  const Index transform_bytes = larger_array_bytes(fft) / fft.batch();
  return least_bytes_per_step * transforming_steps(fft) / transform_bytes;
}

/// How many transforms a task takes at most.
Index batch_of_task(const Fft& fft, DeviceBudgets budgets) {
  if (!are_independent(fft)) return fft.batch();
  const Index transform_bytes = buffer_bytes(fft) / fft.batch();
  const Index share = divide_up(fft.batch(), std::ssize(budgets));
  const Index wanted =
      std::max(std::min(share, std::max(share / tasks_wanted, batch_worth_its_steps(fft))),
               least_batch_of_task(fft));
  const Index capacity = std::ranges::min(budgets, {}, &DeviceBudget::capacity).capacity;
  const Index batch = std::min(wanted, capacity / (4 * slots_in_ring) / transform_bytes);
  // Every device should get the same number of tasks.
  return budgets.size() > 1 && batch > 1 ? divide_up(share, divide_up(share, batch)) : batch;
}

/// The part of the pass that `cut` takes of any view with its batch axes.
template <class Cut>
Pass part_of(Pass pass, Cut cut) {
  // Each element's address in this view counts the columns before it.
  View columns{0, Precision::s, pass.fft.out.view.rank, pass.fft.out.view.axes};
  for (int axis = 0; axis < columns.rank; ++axis) columns.axes[axis].stride = axis == 1 ? 1 : 0;
  pass.first_column += static_cast<Index>(cut(columns).address / sizeof(float));

  const auto narrow_down = [&](Samples& samples) { samples.view = cut(samples.view); };
  narrow_down(pass.fft.in);
  narrow_down(pass.fft.out);
  if (pass.fold) narrow_down(pass.fold->first);
  if (pass.fold && pass.fold->rest) narrow_down(*pass.fold->rest);
  return pass;
}

/// Cuts the pass into tasks, and gives each device a range of them. False if they do not fit.
bool deal_tasks(std::span<Program> programs, const Pass& pass, DeviceBudgets budgets) {
  const Fft& fft = pass.fft;
  const Tiling tasks(fft.full_size(), batch_of_task(fft, budgets) * fft.points(), fft.rank);
  const auto task = [&](Index index) {
    return part_of(pass, [&](const View& view) { return tasks.tile(view, index); });
  };
  const Index half_slot = round_up(buffer_bytes(task(0).fft), device_alignment);
  const Index slot_bytes = half_slot * buffers_needed(task(0));

  const std::vector<double> speeds = speeds_of(budgets);
  for (Index device = 0; device < std::ssize(budgets); ++device) {
    const Range own = weighted_share(tasks.count(), speeds, device);
    if (own.count == 0) continue;
    Program& program = programs[device];
    const Index slots = std::min({slots_in_ring, own.count, budgets[device].capacity / slot_bytes});
    if (slots == 0 || own.count > program.step_limit()) return false;
    if (slots > 1) program.mark_as_streaming();
    program.make_room(slots * slot_bytes, budgets[device].capacity);
    const Address ring = program.allocate(slots * slot_bytes);
    for (Index index = own.begin; index < own.end(); ++index) {
      const Address slot = ring + index % slots * slot_bytes;
      write_task(program, task(index), slot, slot + half_slot);
    }
  }
  return true;
}

/// A long last axis makes for finer shares than whole tasks do.
bool write_pass(Schedule& schedule, const Pass& pass, DeviceBudgets budgets) {
  const int last = pass.fft.in.view.rank - 1;
  const Index extent = pass.fft.in.view.axes[last].extent;
  if (last < pass.fft.rank || extent < tasks_wanted * std::ssize(budgets) ||
      !are_independent(pass.fft))
    return deal_tasks(schedule, pass, budgets);
  const std::vector<double> speeds = speeds_of(budgets);
  for (Index device = 0; device < std::ssize(budgets); ++device) {
    const Range share = weighted_share(extent, speeds, device);
    const Pass own = part_of(pass, [&](const View& view) { return view.slice(last, share); });
    if (share.count > 0 && !deal_tasks({&schedule[device], 1}, own, budgets.subspan(device, 1)))
      return false;
  }
  return true;
}

std::optional<Job> write_job(const Fft& fft, const Division& division, DeviceBudgets budgets) {
  Job job{{}, division.scratch_bytes};
  for (const Phase& phase : division.phases) {
    Schedule& schedule = job.phases.emplace_back(empty_schedule(fft, budgets));
    for (const Pass& pass : phase) {
      if (!write_pass(schedule, pass, budgets)) return std::nullopt;
    }
  }
  return job;
}

/// The first division that fits and whose first phase has `least_batch` transforms.
std::optional<Job> in_passes(const Fft& fft, DeviceBudgets budgets, Via via,
                             Index least_batch = 1) {
  for (const Division& division : divisions_of(fft, via)) {
    Index batch = 0;
    for (const Pass& pass : division.phases[0]) batch += pass.fft.batch();
    if (batch < least_batch) continue;
    if (auto job = write_job(fft, division, budgets)) return job;
  }
  return std::nullopt;
}

}  // namespace

Index least_batch_of_task(const Fft& fft) {
  if (!are_independent(fft)) return fft.batch();
  return std::max(batch_for_long_runs(fft.in.view, fft.rank),
                  batch_for_long_runs(fft.out.view, fft.rank));
}

// In units of one transform's upload: whole transforms end with a download that overlaps nothing,
// and two passes put twice the bytes on the links.
bool gains_from_passes(const Fft& fft, Index devices) {
  const Index whole = divide_up(fft.batch(), devices) + 1;
  return 2 * fft.batch() < whole * devices && can_be_divided(fft);
}

// Threads never copy the scratch array, so it is the faster way between passes. The output is the
// way that takes no memory.
std::optional<Job> split(const Fft& fft, DeviceBudgets budgets, bool may_use_scratch) {
  const Index devices = std::ssize(budgets);
  std::optional<Job> job;
  if (may_use_scratch && gains_from_passes(fft, devices))
    job = in_passes(fft, budgets, Via::scratch, devices);
  if (!job) job = write_job(fft, {{{{fft}}}}, budgets);
  if (!job) job = in_passes(fft, budgets, Via::output);
  if (!job && may_use_scratch) job = in_passes(fft, budgets, Via::scratch);
  return job;
}

}  // namespace updraft
