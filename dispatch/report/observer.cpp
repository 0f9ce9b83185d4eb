#include "dispatch/report/observer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "core/host_program.hpp"
#include "core/messages.hpp"
#include "dispatch/report/nvtx.hpp"
#include "dispatch/report/report.hpp"

namespace updraft {
namespace {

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

Observer::Observer(const Settings& settings) : settings_(settings) { direct_log(); }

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
  if (record.is_counted) tally_.add(record, time);
  if (!trace_.is_wanted() && !settings_.is_profiled) return;
  const ThreadStateGuard guard;
  if (settings_.is_profiled) {
    nvtx::mark(route_text(record).c_str());
    nvtx::pop_range();
  }
  if (trace_.is_wanted()) trace(record, time);
}

void Observer::trace(const CallRecord& record, std::chrono::nanoseconds time) {
  using Seconds = std::chrono::duration<double>;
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

std::string Observer::snapshot() const {
  return Report{totals(), {}, settings_.dry_run}.snapshot(sees_every_call());
}

void Observer::write_report(const Usage& usage) const {
  const Report report{totals(), usage, settings_.dry_run};
  if (report.totals.rows.empty()) return;
  if (report_.is_stderr()) {
    std::fputs(report.table().c_str(), stderr);
  } else if (const std::string path = report_.path(); !write_file(path.c_str(), report.json())) {
    warn("cannot write the report to %s: %s", path.c_str(), std::strerror(errno));
  }
}

void Observer::reset_after_fork() {
  std::construct_at(&tally_);
  direct_log();
}

}  // namespace updraft
