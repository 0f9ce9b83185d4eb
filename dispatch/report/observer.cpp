#include "dispatch/report/observer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "core/host_program.hpp"
#include "core/messages.hpp"
#include "dispatch/report/nvtx.hpp"
#include "dispatch/report/report.hpp"
#include "dispatch/settings/text_parsing.hpp"
#include "multi_gpu/run/engine.hpp"

namespace updraft {
namespace {

using Seconds = std::chrono::duration<double>;

constinit CallRecord::Clock::time_point process_began{};

// By a system call, since the C library may not yet have started.
[[gnu::constructor]] void note_start_of_process() {
  timespec now{};
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  process_began = CallRecord::Clock::time_point(std::chrono::seconds(now.tv_sec) +
                                                std::chrono::nanoseconds(now.tv_nsec));
}

std::string own_command() {
  std::array<char, 256> words{};
  const int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t bytes = read(file, words.data(), words.size());
  close(file);
  return command_text({words.data(), static_cast<std::size_t>(std::max<ssize_t>(bytes, 0))});
}

std::string route_text(const CallRecord& record) {
  return record.cpu_reason ? fmt::format("route=cpu reason={}", text_of(*record.cpu_reason).name)
                           : "route=gpu";
}

bool may_follow_attempt(Reason reason) {
  using enum Reason;
  return reason == numerical || reason == gpu_failed || reason == memory || reason == unsupported ||
         reason == busy || reason == loading;
}

}  // namespace

Observer::Observer(const Settings& settings, std::string other_machine)
    : settings_(settings),
      other_machine_(std::move(other_machine)),
      own_run_(report_.is_wanted() && !collection_ ? std::make_unique<RunTally>() : nullptr),
      run_(collection_ ? &collection_->head().run : own_run_.get()) {
  direct_log();
}

std::optional<std::chrono::system_clock::time_point> Observer::start_of_program() {
  const char* value = secure_getenv(program_variable);
  std::string_view text = value != nullptr ? value : "";
  pid_t process = 0;
  std::int64_t time = 0;
  if (!take_number(text, process) || process != getpid() || !take_number(text, time))
    return std::nullopt;
  return std::chrono::system_clock::time_point(std::chrono::nanoseconds(time));
}

// Of two threads that race, one leaves an empty record.
Collection::Record* Observer::shared_record() {
  Collection::Record* known = record_;
  if (known != nullptr || !collection_ || lacks_record_) return known;
  const ThreadStateGuard guard;
  const SignalsBlocked blocked;
  if (Collection::Record* added = collection_->add_record()) {
    record_.compare_exchange_strong(known, added);
  } else {
    lacks_record_ = true;
  }
  return record_;
}

Tally& Observer::tally() {
  Collection::Record* record = shared_record();
  if (record == nullptr) return own_tally_;
  if (collection_->head().is_closed) has_outlived_collection_ = true;
  return record->tally;
}

Totals Observer::totals() const {
  const Collection::Record* record = record_;
  return (record != nullptr ? record->tally : own_tally_).totals();
}

UsageListener Observer::usage_listener() {
  if (!collection_) return {};
  static constexpr int no_engine = -1;
  // The call's output is written by now, so it must go on without the figures.
  return [this](int index, const Engine& engine, const KeepingUsage& keeping) noexcept {
    try {
      const std::scoped_lock lock(usages_mutex_);
      usages_[index] = usage_json(engine.usage());
      if (keeping.calls > 0) usages_[no_engine] = usage_json({.devices = {}, .keeping = keeping});
      std::string list;
      for (const auto& [any, json] : usages_) list.append(list.empty() ? "[" : ",").append(json);
      if (Collection::Record* record = shared_record()) record->set_usage(list + ']');
    } catch (const std::bad_alloc&) {
      return;
    }
  };
}

void Observer::direct_log() const {
  if (!log_.is_stderr()) set_log_file(log_.is_wanted() ? log_.path() : "/dev/null");
}

void Observer::open(CallRecord& record, const Call* call) const {
  record.is_counted = sees_every_call();
  record.is_observed = record.is_counted || (settings_.is_profiled && call != nullptr);
  if (!record.is_observed && call == nullptr) return;
  if (call != nullptr && (trace_.is_wanted() || settings_.is_profiled))
    record.shape = shape_of(*call);
  if (settings_.is_profiled) {
    const ThreadStateGuard guard;
    nvtx::push_range(fmt::format("{} {}", name_of(record.routine), record.shape.text()).c_str());
  }
  if (run_ != nullptr) record.in_lane = run_->lanes.enter();
  record.began = CallRecord::Clock::now();
}

void Observer::note_route(CallRecord& record, const Call& call) {
  if (!record.cpu_reason) record.is_observed = record.is_counted = true;
  if (record.is_counted) record.work = work_of(call);
  if (!record.is_observed) return;
  record.began += record.starting;
  if (record.is_done) return;
  const auto offered = std::exchange(record.began, CallRecord::Clock::now());
  if (record.cpu_reason && may_follow_attempt(*record.cpu_reason))
    record.lost = record.began - offered;
}

void Observer::close(const CallRecord& record) {
  const std::chrono::nanoseconds time = CallRecord::Clock::now() - record.began;
  const std::chrono::nanoseconds nested = leave_lane(record, time);
  if (record.is_counted) tally().add(record, time, nested);
  if (!trace_.is_wanted() && !settings_.is_profiled) return;
  const ThreadStateGuard guard;
  if (settings_.is_profiled) {
    nvtx::mark(route_text(record).c_str());
    nvtx::pop_range();
  }
  if (trace_.is_wanted()) trace(record, time);
}

std::chrono::nanoseconds Observer::leave_lane(const CallRecord& record,
                                              std::chrono::nanoseconds time) {
  if (!record.in_lane.is_made()) return {};
  const std::chrono::nanoseconds set_back = record.starting + record.lost;
  const bool would_differ = !record.cpu_reason || record.cpu_reason == Reason::dry_run ||
                            set_back.count() > 0 || !other_machine_.empty();
  if (!would_differ) return run_->lanes.leave(record.in_lane, time);
  const ThreadStateGuard guard;
  const Lanes::Change change = change_of(record, time);
  return run_->lanes.leave(record.in_lane, time + set_back, &change);
}

Lanes::Change Observer::change_of(const CallRecord& record, std::chrono::nanoseconds time) const {
  const auto [cpu, gpu, set_up, callers] = record.predicted;
  const double measured = Seconds(time).count();
  const bool is_modelled = cpu > 0 && record.is_counted &&
                           !Lanes::has_nested_calls(record.in_lane) &&
                           (!record.cpu_reason || !other_machine_.empty());
  const double on_cpu = is_modelled ? cpu - measured : 0;
  if (!settings_.dry_run) return {on_cpu - Seconds(record.starting + record.lost).count()};
  if (record.cpu_reason != Reason::dry_run) return {on_cpu, on_cpu};
  // The prediction already allows for the turns of the threads and processes that routing knows of.
  return {on_cpu, set_up - measured, gpu,
          gpu / callers / std::max(settings_.rank.count, settings_.expected_ranks_per_gpu)};
}

Lanes::Entry Observer::open_cpu_only() const {
  return run_ != nullptr && !Lanes::is_in_call() ? run_->lanes.enter() : Lanes::Entry{};
}

void Observer::close(CpuOnlyRoutine routine, Lanes::Entry entry, std::chrono::nanoseconds time) {
  shared_record();  // So that the process is counted.
  run_->cpu_only.add(routine, time, run_->lanes.leave(entry, time));
}

void Observer::trace(const CallRecord& record, std::chrono::nanoseconds time) {
  std::string line = fmt::format("at={:.6f} pid={} thread={} routine={} shape={} {} ms={:.6f}",
                                 Seconds(record.began - first_call_).count(), getpid(), gettid(),
                                 name_of(record.routine), record.shape.text(), route_text(record),
                                 1e3 * Seconds(time).count());
  if (record.predicted.gpu > 0) {
    line += fmt::format(" predicted_cpu_ms={:.3f} predicted_gpu_ms={:.3f}",
                        1e3 * record.predicted.cpu, 1e3 * record.predicted.gpu);
  }
  if (record.lost.count() > 0)
    line += fmt::format(" lost_ms={:.3f}", 1e3 * Seconds(record.lost).count());
  line += '\n';
  if (trace_.is_stderr()) {
    std::fputs(line.c_str(), stderr);
  } else if (const std::string path = trace_.path();
             !append_to_file(path.c_str(), line) && !trace_failed_.exchange(true)) {
    warn("cannot write the trace to %s: %s", path.c_str(), std::strerror(errno));
  }
}

std::string Observer::snapshot(const KeepingUsage& keeping) const {
  return Report{totals(), {.devices = {}, .keeping = keeping}, settings_.dry_run}.snapshot(
      sees_every_call());
}

Run Observer::own_run() const {
  const auto wall = CallRecord::Clock::now() - process_began;
  return {getpid(),
          own_command(),
          1,
          std::chrono::system_clock::now() - wall,
          wall,
          own_run_->lanes.times(),
          own_run_->cpu_only.rows(),
          other_machine_};
}

void Observer::write_report(const Usage& usage) {
  if (Collection::Record* record = record_) {
    record->set_usage('[' + usage_json(usage) + ']');
    record->has_ended = true;
    if (!has_outlived_collection_) return;
  }
  Report report{totals(), usage, settings_.dry_run};
  if (own_run_) report.run = own_run();
  if (report.totals.rows.empty() && (!report.run || report.run->cpu_only.empty())) {
    const auto start = start_of_program();
    if (!report.run || !start || report_.was_written_since(*start)) return;
    report.run->processes = 0;
  }
  if (report_.is_stderr()) {
    std::fputs(report.table().c_str(), stderr);
  } else {
    report_.save(report.json());
  }
}

void Observer::reset_after_fork() {
  std::construct_at(&own_tally_);
  if (own_run_) std::construct_at(own_run_.get());
  Lanes::reset_after_fork();
  std::construct_at(&usages_mutex_);
  std::construct_at(&usages_);
  record_ = nullptr;
  lacks_record_ = has_outlived_collection_ = false;
  process_began = CallRecord::Clock::now();
  direct_log();
}

}  // namespace updraft
