#pragma once

#include "dispatch/report/destination.hpp"
#include "dispatch/report/tally.hpp"
#include "dispatch/settings/settings.hpp"
#include "multi_gpu/devices/usage.hpp"

namespace updraft {

/// Shows the user what calls did: in the report, the trace, the log and a profiler. Any thread may
/// call, with no ThreadStateGuard.
class Observer {
 public:
  explicit Observer(const Settings& settings);

  /// A profiler alone sees only the calls that are examined anyway.
  bool sees_every_call() const { return is_recording_ || counts_cpu_calls_; }
  /// Returns what it was before.
  bool count_cpu_calls(bool on) { return counts_cpu_calls_.exchange(on); }

  /// Before the call is offered. `call` is null for one that no GPU could take.
  void open(CallRecord& record, const Call* call) const;
  /// After it was offered, so that a call is timed only on the route that it takes. One that a GPU
  /// ran is always counted.
  static void note_route(CallRecord& record, const Call& call);
  void close(const CallRecord& record);

  Totals totals() const { return tally_.totals(); }
  /// The report so far, without the devices, whose figures another thread may be changing.
  std::string snapshot() const;
  /// Writes nothing if no call was counted.
  void write_report(const Usage& usage) const;

  /// A child reports only its own calls.
  void reset_after_fork();

 private:
  void trace(const CallRecord& record, std::chrono::nanoseconds time);
  void direct_log() const;

  const Settings& settings_;
  const Destination report_{settings_.report};
  const Destination trace_{settings_.trace};
  const Destination log_{settings_.log};
  const CallRecord::Clock::time_point first_call_ = CallRecord::Clock::now();
  const bool is_recording_ = report_.is_wanted() || trace_.is_wanted();
  std::atomic<bool> counts_cpu_calls_ = false;
  Tally tally_;
  std::atomic<bool> trace_failed_ = false;
};

}  // namespace updraft
