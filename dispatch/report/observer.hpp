#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "dispatch/report/collection.hpp"
#include "dispatch/report/destination.hpp"
#include "dispatch/report/usage_listener.hpp"
#include "dispatch/settings/settings.hpp"
#include "multi_gpu/devices/usage.hpp"

namespace updraft {

struct Run;

/// Shows the user what calls did: in the report, the trace, the log and a profiler. Any thread may
/// call, with no ThreadStateGuard.
class Observer {
 public:
  /// `other_machine` is what a dry run predicts for, if that is not this one.
  explicit Observer(const Settings& settings, std::string other_machine = {});

  /// An `updraft run` that leaves each process to write its own report sets this, to the program's
  /// process id and the time by the clock that stamps files, in nanoseconds.
  static constexpr const char* program_variable = "_UPDRAFT_PROGRAM";
  /// When this process was started, if it is such a program. It then reports even if no process
  /// made a call.
  static std::optional<std::chrono::system_clock::time_point> start_of_program();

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

  /// Likewise for a routine that is only timed. No entry is made without a report, or inside
  /// another call, which has that time already.
  Lanes::Entry open_cpu_only() const;
  void close(CpuOnlyRoutine routine, Lanes::Entry entry, std::chrono::nanoseconds time);

  /// Keeps the devices' figures where `updraft run` finds them if the process is killed. It is
  /// empty if that does not write the report.
  UsageListener usage_listener();

  Totals totals() const;
  /// The report so far, without the devices, whose figures another thread may be changing.
  std::string snapshot(const KeepingUsage& keeping) const;
  /// Writes nothing if no call was counted, or if `updraft run` has them all.
  void write_report(const Usage& usage);

  /// A child reports only its own calls.
  void reset_after_fork();

 private:
  /// Null if the process counts by itself. It is added at the first call.
  Collection::Record* shared_record();
  Tally& tally();
  std::chrono::nanoseconds leave_lane(const CallRecord& record, std::chrono::nanoseconds time);
  Lanes::Change change_of(const CallRecord& record, std::chrono::nanoseconds time) const;
  Run own_run() const;
  void trace(const CallRecord& record, std::chrono::nanoseconds time);
  void direct_log() const;

  const Settings& settings_;
  const Destination report_{settings_.report};
  const Destination trace_{settings_.trace};
  const Destination log_{settings_.log};
  const CallRecord::Clock::time_point first_call_ = CallRecord::Clock::now();
  const bool is_recording_ = report_.is_wanted() || trace_.is_wanted();
  std::atomic<bool> counts_cpu_calls_ = false;
  const std::string other_machine_;
  const std::optional<Collection> collection_ = Collection::find(settings_);
  std::atomic<Collection::Record*> record_ = nullptr;
  std::atomic<bool> lacks_record_ = false;
  std::atomic<bool> has_outlived_collection_ = false;
  const std::unique_ptr<RunTally> own_run_;
  RunTally* const run_;  ///< Null if no report is wanted.
  Tally own_tally_;
  std::mutex usages_mutex_;
  std::map<int, std::string> usages_;  // By engine, in JSON.
  std::atomic<bool> trace_failed_ = false;
};

}  // namespace updraft
