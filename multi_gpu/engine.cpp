#include "multi_gpu/engine.hpp"

#include <algorithm>
#include <exception>

#include "multi_gpu/backoff.hpp"
#include "multi_gpu/split.hpp"

namespace updraft {
namespace {

/// The caller included. This many fill a link in one direction, and most of it in both.
constexpr int max_threads = 16;

Index traffic(const Schedule& schedule) {
  Index bytes = 0;
  for (const Program& program : schedule) bytes += program.bytes_up() + program.bytes_down();
  return bytes;
}

}  // namespace

Engine::Engine(EngineOptions options)
    : options_(std::move(options)),
      crew_(std::clamp(options_.threads, 2, max_threads) - 1, options_.cores) {}

template <class Prepare>
bool Engine::run_on_crew(Prepare prepare) {
  pipelines_.clear();
  status_ = {};
  stopped_ = false;
  const auto prepare_or_stop = [&] {
    try {
      status_ = usage_.devices.empty() ? list_devices() : Status{};
      if (status_.ok()) status_ = prepare();
    } catch (const std::exception&) {
      status_ = {Status::Code::out_of_memory, "preparing a call", "out of host resources"};
    }
    if (!status_.ok()) pipelines_.clear();
  };
  return crew_.run(std::ref(prepare_or_stop), [this](Crew::Role role) { work(role); });
}

Outcome Engine::start() {
  const bool ran = run_on_crew([&] { return open_devices(1); });
  return {ran && status_.ok(), status_};
}

Outcome Engine::run(const Op& op, const Allowance& allowance) {
  run_on_crew([&] { return prepare(op, allowance); });
  // A failure on one device may be seen just after the last chunk went home.
  const bool finished = !pipelines_.empty() && std::ranges::all_of(pipelines_, &Pipeline::finished);
  if (finished) {
    record_usage();
  } else if (wrote_output()) {
    for (const Pipeline& pipeline : pipelines_) pipeline.restore_input();
  }
  return {finished, status_};
}

bool Engine::wrote_output() const {
  return std::ranges::any_of(pipelines_, &Pipeline::wrote_output);
}

void Engine::for_each_unwritten(const std::function<void(const View&)>& visit) const {
  for (const Pipeline& pipeline : pipelines_) pipeline.for_each_unwritten(visit);
}

Status Engine::list_devices() {
  int count = 0;
  Status status = options_.load_backend(backend_);
  if (status.ok()) status = backend_->count_devices(count);
  if (!status.ok()) return status;
  if (count == 0) return {Status::Code::no_device};
  std::vector<int> ordinals = options_.ordinals;
  for (int next = 0; options_.ordinals.empty() && next < std::min(count, max_devices); ++next) {
    ordinals.push_back(next);
  }
  if (std::ranges::max(ordinals) >= count) {
    return {Status::Code::failed, "choosing GPUs", "UPDRAFT_GPUS names one that does not exist"};
  }
  usage_.devices.resize(ordinals.size());
  for (std::size_t i = 0; i < ordinals.size(); ++i) usage_.devices[i].ordinal = ordinals[i];
  return {};
}

Status Engine::open_devices(int count) {
  while (std::ssize(gpus_) < count) {
    DeviceUsage& usage = usage_.devices[gpus_.size()];
    Device* device = nullptr;
    if (const Status status = backend_->open(usage.ordinal, device); !status.ok()) {
      return {Status::Code::failed, status.action, status.reason};
    }
    usage.info = device->info();
    const auto sharers = std::ranges::count(usage_.devices, usage.ordinal, &DeviceUsage::ordinal);
    gpus_.emplace_back(*device, std::min(options_.memory_limit, usage.info.free_bytes / sharers));
  }
  return {};
}

Status Engine::prepare(const Op& op, const Allowance& allowance) {
  const int devices = std::min(allowance.devices, static_cast<int>(usage_.devices.size()));
  if (const Status status = open_devices(devices); !status.ok()) return status;

  std::vector<Index> capacities(devices);
  for (int i = 0; i < devices; ++i) capacities[i] = gpus_[i].capacity();
  // Workspace, or other users of the GPU, may leave less room than the splitter was told of.
  for (Status shortage;;) {
    auto schedule = split(op, capacities);
    if (!schedule || traffic(*schedule) > allowance.traffic_bytes) return shortage;
    schedule_ = std::move(*schedule);
    const Status status = place(op);
    if (status.code != Status::Code::out_of_memory) return status;
    if (*status.action != '\0') shortage = status;
    const Index largest = std::ranges::max(schedule_, {}, &Program::device_bytes).device_bytes();
    for (Index& capacity : capacities) capacity = std::min(capacity, largest / 2);
  }
}

Status Engine::place(const Op& op) {
  std::array<Placement, max_devices> placements;
  for (std::size_t i = 0; i < schedule_.size(); ++i) {
    if (schedule_[i].steps().empty()) continue;
    if (const Status status = gpus_[i].place(schedule_[i], placements[i]); !status.ok())
      return status;
  }
  Address backup = 0;
  if (overwrites_input(op)) {
    const Status status = backup_.grow(gpus_[0].device(), output(op).bytes());
    if (!status.ok()) return status;
    backup = backup_.address();
  }
  for (std::size_t i = 0; i < schedule_.size(); ++i) {
    if (schedule_[i].steps().empty()) continue;
    placements[i].backup = backup;
    if (backup != 0) backup += schedule_[i].bytes_up();
    pipelines_.emplace_back(schedule_[i], placements[i]);
  }
  return {};
}

void Engine::work(Crew::Role role) {
  for (Backoff backoff; !stopped_ && !std::ranges::all_of(pipelines_, &Pipeline::finished);) {
    bool advanced = false;
    for (Pipeline& pipeline : pipelines_) {
      // The caller's thread never enters CUDA: it may have a small stack, or its own GPU work.
      if (role != Crew::Role::caller) {
        const Status status = pipeline.drive(advanced);
        if (!status.ok() && !stopped_.exchange(true)) {
          status_ = {Status::Code::failed, status.action, status.reason};
        }
      }
      // Uploads come first, since everything else waits on them.
      advanced |= pipeline.try_pack() || pipeline.try_unpack();
    }
    if (advanced) {
      backoff.reset();
    } else {
      backoff.wait();
    }
  }
}

void Engine::record_usage() {
  Index pinned = backup_.bytes();
  for (const Gpu& gpu : gpus_) pinned += gpu.pinned_bytes();
  usage_.peak_pinned_bytes = std::max(usage_.peak_pinned_bytes, pinned);
  for (std::size_t device = 0; device < schedule_.size(); ++device) {
    DeviceUsage& usage = usage_.devices[device];
    usage.tasks += std::ssize(schedule_[device].downloads());
    usage.bytes_up += schedule_[device].bytes_up();
    usage.bytes_down += schedule_[device].bytes_down();
  }
}

}  // namespace updraft
