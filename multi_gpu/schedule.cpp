#include "multi_gpu/schedule.hpp"

#include <algorithm>

namespace updraft {
namespace {

/// Older actions are waited for unexamined, which keeps long programs quick to write.
constexpr Index actions_examined = 96;

/// The length of the shortest prefix of `earlier` that holds every conflict, and at least `known`.
template <class Action, class Conflicts>
Index prefix_to_await(const std::vector<Action>& earlier, Index known, Conflicts conflicts) {
  Index length = std::ssize(earlier);
  const Index least = std::max(known, length - actions_examined);
  while (length > least && !conflicts(earlier[length - 1])) --length;
  return length;
}

/// Queues run in order, so an action inherits the waits of the one before.
template <class Action>
Progress awaited_so_far(const std::vector<Action>& queue) {
  return queue.empty() ? Progress{} : queue.back().after;
}

bool touches(const Op& op, const View& memory) {
  const auto [first, second] = inputs(op);
  return overlap(output(op), memory) || overlap(first, memory) || overlap(second, memory);
}

auto copies(const View& memory) {
  return [&memory](const Transfer& transfer) { return overlap(transfer.device, memory); };
}

}  // namespace

Address Program::allocate(Index bytes) {
  const Address start = device_bytes_;
  device_bytes_ += round_up(bytes, device_alignment);
  return start;
}

void Program::upload(const View& host, const View& device) {
  Progress after = awaited_so_far(uploads_);
  after.steps = prefix_to_await(steps_, after.steps,
                                [&](const Step& step) { return touches(step.op, device); });
  after.downloads = prefix_to_await(downloads_, after.downloads, copies(device));
  uploads_.push_back({host, device, 0, after});
  bytes_up_ += host.bytes();
}

void Program::compute(const Op& op) {
  Progress after = awaited_so_far(steps_);
  after.uploads = prefix_to_await(
      uploads_, after.uploads, [&](const Transfer& upload) { return touches(op, upload.device); });
  after.downloads = prefix_to_await(downloads_, after.downloads, copies(output(op)));
  steps_.push_back({op, after});
}

void Program::download(const View& device, const View& host, Scalar beta) {
  Progress after = awaited_so_far(downloads_);
  after.uploads = prefix_to_await(uploads_, after.uploads, copies(device));
  after.steps = prefix_to_await(steps_, after.steps,
                                [&](const Step& step) { return overlap(output(step.op), device); });
  downloads_.push_back({host, device, beta, after});
  bytes_down_ += host.bytes();
}

}  // namespace updraft
