#include "tests/host_devices/host_backend.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "tests/host_devices/kernels.hpp"

namespace updraft::test {
namespace {

constexpr Status injected{Status::Code::failed, "a test device", "injected failure"};

/// All ones is a NaN in every precision.
constexpr int junk = 0xff;

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "device contract broken: %s\n", rule);
  std::abort();
}

/// Calls `visit(offset in the view, offset when packed, bytes)` for each run of a transfer's view.
template <class Visit>
void for_each_column(const View& view, Visit visit) {
  if (view.is_dense()) return visit(0, 0, view.bytes());
  require(view.rank == 2 && view.axes[0].stride == 1, "a copy is dense or a matrix");
  const Index size = element_bytes(view.precision);
  for (Index j = 0; j < view.columns(); ++j) {
    visit(j * view.ld() * size, j * view.rows() * size, view.rows() * size);
  }
}

void spoil(const View& view) {
  for_each_column(view, [&](Index at, Index, Index bytes) {
    std::memset(pointer_to(view.address + at), junk, bytes);
  });
}

/// Like cuFFT, wants workspace for some transforms and not for others.
Index workspace_for(const Op& op) {
  const auto* fft = std::get_if<Fft>(&op);
  return fft != nullptr && fft->points() % 3 == 0 ? fft->in.bytes() : 0;
}

}  // namespace

DeviceInfo HostDevice::info() const {
  return {
      {"host memory"}, backend_.options.capacity, {60e12, backend_.options.double_precision_rate}};
}

Status HostDevice::start_operation() {
  require(!broken_, "a failed device is not used again");
  broken_ = backend_.next_operation_fails();
  return broken_ ? injected : Status{};
}

void HostDevice::require_own(const View& view) const {
  const Address start = address_of(memory_.data());
  require(view.address >= start && view.address + view.span_bytes() <= start + memory_.size(),
          "device addresses lie in the device's own memory");
}

void HostDevice::require_idle() const {
  require(std::ranges::all_of(queues_, &std::deque<Pending>::empty), "the queues are idle");
}

Status HostDevice::pin(void* memory, Index bytes) {
  ++pin_attempts;
  if (bytes > backend_.options.pinnable_bytes) return {Status::Code::out_of_memory, "pinning"};
  const Status status = start_operation();
  if (status.ok()) backend_.add_pinned(address_of(memory), bytes);
  return status;
}

Status HostDevice::unpin(void* memory) {
  backend_.remove_pinned(address_of(memory));
  return {};
}

Status HostDevice::reserve(Index bytes, Address& base) {
  if (const Status status = start_operation(); !status.ok()) return status;
  require_idle();
  memory_ = std::vector<std::byte>();
  if (bytes > backend_.options.capacity - backend_.options.taken_by_others) {
    return {Status::Code::out_of_memory, "reserving memory", "out of memory"};
  }
  memory_.assign(bytes, std::byte{junk});
  peak_bytes = std::max(peak_bytes, bytes);
  base = address_of(memory_.data());
  return {};
}

Status HostDevice::prepare(const Op& op, Index& workspace_bytes) {
  require_idle();
  workspace_bytes = workspace_for(op);
  return start_operation();
}

Status HostDevice::enqueue(Queue queue, const View& target, std::function<void()> work) {
  const Status status = start_operation();
  // Half of all failures show only later, after the target is spoilt.
  if (!status.ok() && random_() % 2 == 0) return status;
  broken_ = false;
  auto& pending = queues_[static_cast<int>(queue)];
  require(std::ssize(pending) < queue_depth, "a queue is not overfilled");
  const int delay = random_() % 8 == 0 ? 20 : static_cast<int>(random_() % 3);
  pending.push_back({std::move(work), target, delay, !status.ok()});
  return {};
}

Status HostDevice::copy(Queue queue, const View& to, const View& from) {
  const bool up = queue == Queue::upload;
  require_own(up ? to : from);
  require(backend_.is_pinned(up ? from : to), "the host side of a copy is pinned");
  (up ? bytes_up : bytes_down) += to.bytes();
  return enqueue(queue, to, [=] {
    for_each_column(up ? to : from, [&](Index at, Index packed, Index bytes) {
      std::memcpy(pointer_to(to.address + (up ? at : packed)),
                  pointer_to(from.address + (up ? packed : at)), bytes);
    });
  });
}

Status HostDevice::upload(const void* pinned, const View& to) {
  return copy(Queue::upload, to, to.packed_at(address_of(pinned)));
}

Status HostDevice::download(const View& from, void* pinned) {
  return copy(Queue::download, from.packed_at(address_of(pinned)), from);
}

Status HostDevice::compute(const Op& op, Address workspace) {
  for (const View& view : {inputs(op)[0], inputs(op)[1], output(op)}) require_own(view);
  if (const auto* fft = std::get_if<Fft>(&op)) {
    require(fft->in == fft->out && fft->in.is_dense(), "an FFT is dense and in place");
  }
  std::optional<View> scratch;
  if (workspace_for(op) > 0) require_own(*(scratch = output(op).packed_at(workspace)));
  return enqueue(Queue::compute, output(op), [=] {
    if (scratch) spoil(*scratch);
    std::visit([](const auto& call) { run_on_host(call); }, op);
  });
}

Status HostDevice::count_finished(Queue queue, Index& count) {
  require(!broken_, "a failed device is not used again");
  auto& pending = queues_[static_cast<int>(queue)];
  for (; !pending.empty() && pending.front().polls_left-- == 0; pending.pop_front(), ++count) {
    broken_ = pending.front().fails;
    if (broken_) {
      spoil(pending.front().target);
      return injected;
    }
    pending.front().work();
  }
  return {};
}

Status HostBackend::count_devices(int& count) {
  count = options.devices;
  return {};
}

Status HostBackend::open(int ordinal, Device*& device) {
  require(ordinal >= 0 && ordinal < options.devices, "an ordinal names a device");
  if (next_operation_fails()) return injected;
  std::seed_seq mixer{options.fail_at, std::ssize(devices)};
  device = &devices.emplace_back(*this, std::minstd_rand(mixer)());
  return {};
}

void HostBackend::add_pinned(Address start, Index bytes) {
  const std::scoped_lock lock(pinned_mutex_);
  pinned_[start] = bytes;
}

void HostBackend::remove_pinned(Address start) {
  const std::scoped_lock lock(pinned_mutex_);
  require(pinned_.erase(start) == 1, "only pinned memory is unpinned");
}

bool HostBackend::is_pinned(const View& view) {
  const std::scoped_lock lock(pinned_mutex_);
  return std::ranges::any_of(pinned_, [&](const auto& region) {
    return view.address >= region.first &&
           view.address + view.bytes() <= region.first + region.second;
  });
}

}  // namespace updraft::test
