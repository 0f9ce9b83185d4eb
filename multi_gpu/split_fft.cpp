// A task is a range of the batch: uploaded densely, transformed in place, and downloaded. Tasks
// take turns in a ring of buffers, so that one arrives while another leaves.

#include <algorithm>

#include "multi_gpu/split.hpp"
#include "multi_gpu/tiling.hpp"

namespace updraft {
namespace {

constexpr Index buffers_in_ring = 8;

/// Enough tasks that the first upload and the last download, which overlap nothing, are short.
constexpr Index tasks_wanted = 32;
constexpr Index least_task_bytes = mebibyte;

}  // namespace

std::optional<Schedule> split(const Fft& fft, std::span<const Index> capacities) {
  const Index devices = std::ssize(capacities);
  const Index share = divide_up(fft.in.bytes(), devices);
  const Index task_bytes = std::min({std::max(share / tasks_wanted, least_task_bytes), share,
                                     std::ranges::min(capacities) / (2 * buffers_in_ring)});
  const Tiling tasks(fft.in, task_bytes / element_bytes(fft.in.precision), fft.rank);
  const Index buffer_bytes = round_up(tasks.tile(fft.in, 0).bytes(), device_alignment);
  if (tasks.count() > devices * max_steps) return std::nullopt;

  Schedule schedule(capacities.size());
  for (Index device = 0; device < devices; ++device) {
    // Counted from the end, so that spare devices are the last ones.
    const Range mirrored = even_share(tasks.count(), devices, devices - 1 - device);
    const Range own{tasks.count() - mirrored.end(), mirrored.count};
    if (own.count == 0) continue;
    const Index buffers = std::min({buffers_in_ring, own.count, capacities[device] / buffer_bytes});
    if (buffers == 0) return std::nullopt;
    Program& program = schedule[device];
    const Address ring = program.allocate(buffers * buffer_bytes);
    for (Index task = own.begin; task < own.end(); ++task) {
      const View in = tasks.tile(fft.in, task);
      const View held = in.packed_at(ring + task % buffers * buffer_bytes);
      program.upload(in, held);
      program.compute(Fft{fft.rank, fft.forward, held, held});
      program.download(held, tasks.tile(fft.out, task));
    }
  }
  return schedule;
}

}  // namespace updraft
