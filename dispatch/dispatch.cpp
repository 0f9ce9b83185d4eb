#include "dispatch/dispatch.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>
#include <mutex>

#include "core/ample_stack.hpp"
#include "core/forks_deferred.hpp"
#include "core/host_program.hpp"
#include "core/lapack/definiteness.hpp"
#include "core/own_threads.hpp"
#include "dispatch/report/observer.hpp"
#include "dispatch/routing/call_size.hpp"

namespace updraft {

constinit std::array<std::atomic<std::uint64_t>, Routine::count> detail::least_product_examined{};
constinit std::atomic<bool> detail::every_plan_examined = true;
constinit std::atomic<std::uint64_t> detail::least_points_examined = 0;
constinit std::atomic<std::uint64_t> detail::least_wrapped_elements = 0;
constinit PlanTable detail::plans;

namespace {

/// The other plans. They matter only while every plan is examined, which a program can ask for at
/// any time, and lie apart so as not to slow the executions that pass.
constinit PlanTable kept_plans;
/// More would slow the planning of programs that never ask.
constexpr Index most_plans_kept_in_case = 4096;

void at_exit();
[[gnu::destructor]] void write_report();

template <class Read>
auto with_complaints_shown(Read read) {
  Complaints complaints;
  auto result = read(complaints);
  show(complaints);
  return result;
}

/// Made at the first call, and never destroyed.
struct Process {
  const Settings settings = with_complaints_shown(
      [](Complaints& complaints) { return read_settings(secure_getenv, complaints); });
  const Calibration calibration = with_complaints_shown(
      [&](Complaints& complaints) { return load_calibration(settings, complaints); });
  Observer observer{settings, calibration.other_machine ? calibration.other_machine->text : ""};
  Offloader offloader{settings, calibration, at_exit, write_report, observer.usage_listener()};
  std::atomic<Mode> mode = settings.mode;
  std::atomic<bool> has_published_closing = false;

  /// Which calls must be examined.
  enum class Scrutiny : std::uint8_t { none, by_size, forced, all };

  Scrutiny scrutiny() const {
    if (observer.sees_every_call()) return Scrutiny::all;
    const Mode in_force = mode;
    if (!offloader.is_usable() || in_force == Mode::cpu) return Scrutiny::none;
    return in_force == Mode::gpu ? Scrutiny::forced : Scrutiny::by_size;
  }

  static Index least_level2_examined(Scrutiny scrutiny, Routine routine,
                                     std::optional<Index> size) {
    const Index usual = least_multiply_adds(routine);
    const Index set = !size ? usual : *size == Threshold::never ? *size : *size * *size;
    return scrutiny == Scrutiny::forced ? std::min(set, usual) : set;
  }

  std::uint64_t least_examined(Scrutiny scrutiny, Routine routine) const {
    constexpr auto none = std::numeric_limits<std::uint64_t>::max();
    if (scrutiny == Scrutiny::all || settings.device_pointers) return 0;
    if (scrutiny == Scrutiny::none) return none;
    const std::optional<Index> size = settings.thresholds.of(routine).least;
    if (routine.is_level2()) return least_level2_examined(scrutiny, routine, size);
    if (scrutiny == Scrutiny::forced) return 0;
    if (!size) return least_multiply_adds(routine);
    return *size == Threshold::never || routine.is_transform() ? none : *size * *size * *size;
  }

  std::uint64_t least_points_examined(Scrutiny scrutiny) const {
    if (scrutiny >= Scrutiny::forced) return 0;
    Index least = Threshold::never;
    for (int index = 0; index < Routine::count && scrutiny == Scrutiny::by_size; ++index) {
      const Routine routine = Routine::at(index);
      if (routine.is_python_transform() && routine.is_offloadable())
        least = std::min(least, settings.thresholds.of(routine).least.value_or(least_fft_elements));
    }
    return least;
  }

  /// A smaller call would feel the time that an offer takes in Python. Its routine is still seen.
  std::uint64_t least_wrapped() const {
    if (!offloader.is_usable() || mode == Mode::cpu)
      return std::numeric_limits<std::int64_t>::max();
    return mode == Mode::gpu ? 0 : 512 * 512;
  }

  /// It repeats if another thread changed something meanwhile, since either may have written last.
  void publish_limits() const {
    Scrutiny published{};
    do {
      published = scrutiny();
      for (int index = 0; index < Routine::count; ++index)
        detail::least_product_examined[index] = least_examined(published, Routine::at(index));
      detail::least_points_examined = least_points_examined(published);
      detail::least_wrapped_elements = least_wrapped();
      detail::every_plan_examined = published >= Scrutiny::forced;
    } while (published != scrutiny() || detail::least_wrapped_elements != least_wrapped());
  }

  PlanRecord describe_plan(const Fft& fft, bool measured, const CountThreads& count_threads) const {
    PlanRecord plan{fft, settings.rules_out(Mode::automatic, fft.routine(), fft), 0, work_of(fft)};
    if (!plan.cpu_reason) plan.cpu_reason = offloader.closed();
    if (!plan.cpu_reason || mode == Mode::gpu)
      plan.cpu_seconds = calibration.fft_seconds(fft, count_threads(), measured);
    return plan;
  }

  std::optional<Reason> rules_out(Mode in_force, const PlanRecord& plan) const {
    if (in_force == Mode::cpu) return Reason::mode;
    return in_force == Mode::automatic && plan.cpu_reason ? plan.cpu_reason : offloader.closed();
  }

  void offer(Mode in_force, const Call& call, CpuTime cpu, const FinishOnCpu& finish,
             CallRecord& record, bool may_keep = false) {
    const Offloader::Result result =
        offloader.offer(in_force, record.routine, call, cpu, finish, may_keep);
    record.begins_set_up = result.begins_set_up;
    record.cpu_reason = result.cpu_reason;
    record.is_done = result.is_done;
    record.starting = result.starting;
    record.predicted = {cpu.seconds, result.gpu_seconds, result.set_up_seconds, result.callers};
    if (!offloader.is_usable() && !has_published_closing.exchange(true)) publish_limits();
  }
};

constinit std::atomic<Process*> current = nullptr;

void at_exit() { current.load()->offloader.shut_down(); }

// A handler that came with the first call would miss a fork that was already under way.
[[gnu::constructor]] void reset_offloader_in_children() {
  pthread_atfork(nullptr, nullptr, [] {
    if (current != nullptr) current.load()->offloader.reset_after_fork();
  });
}

void stop_background() {
  if (current != nullptr) current.load()->offloader.stop_background();
}

/// Exit destroys its thread's objects before it runs any handler, and so before those that CUDA may
/// be registering in the background just then.
[[gnu::constructor]] void stop_background_first_at_exit() {
  struct AtExit {
    AtExit() = default;
    AtExit(const AtExit&) = delete;
    AtExit& operator=(const AtExit&) = delete;
    ~AtExit() { stop_background(); }
  };
  call_before_late_exit(stop_background);
  if (gettid() == getpid()) thread_local const AtExit at_main_threads_exit;
}

Process& the_process() {
  static constinit std::once_flag once;
  static constinit std::atomic<bool> is_ready = false;
  if (is_ready) return *current;
  const SignalsBlocked blocked;  // A jump out of call_once would leave it locked.
  std::call_once(once, [] {
    ForksDeferred::precede_allocator();
    with_ample_stack([] {  // Parsing files takes more than some have.
      const ForksDeferred deferred;
      prepare_for_foreign_exceptions();
      current = new Process;
    });
    // This one allocates, so it must follow the allocator's own.
    pthread_atfork(nullptr, nullptr, [] { current.load()->observer.reset_after_fork(); });
    current.load()->publish_limits();
    is_ready = true;
  });
  return *current;
}

/// Only allocation can throw, always before any output is written, so the call can still go to the
/// CPU library.
template <class Action>
auto with_process(Action action) noexcept {
  try {
    return action(the_process());
  } catch (const std::exception&) {
    return std::invoke_result_t<Action, Process&>();
  }
}

/// Later than any atexit handler or static destructor of the program, whose calls thus count.
[[gnu::destructor]] void write_report() {
  if (current != nullptr ? current.load()->settings.report.empty() : !Observer::start_of_program())
    return;
  // A forced exit calls this too, perhaps after the destructor has.
  static constinit std::atomic<bool> is_written = false;
  if (is_written.exchange(true)) return;
  const ThreadStateGuard guard;
  with_process([](Process& process) {
    process.offloader.shut_down();
    process.observer.write_report(process.offloader.usage());
  });
}

bool changes_nothing(const Call& call) {
  Index elements = 0;
  for_each_operands(call,
                    [&](const Operands& operands) { elements += operands.output.elements(); });
  return elements == 0;
}

}  // namespace

const Settings* current_settings() noexcept {
  return with_process([](Process& process) { return &process.settings; });
}

Observer* current_observer() noexcept {
  return with_process([](Process& process) { return &process.observer; });
}

std::string_view fftw_folder() noexcept {
  return with_process([](Process& process) { return std::string_view(process.settings.cpu_fftw); });
}

std::string_view calibrated_blas() noexcept {
  return with_process(
      [](Process& process) { return std::string_view(process.calibration.profile.blas); });
}

Mode current_mode() noexcept {
  return with_process([](Process& process) { return process.mode.load(); });
}

Mode exchange_mode(Mode mode) noexcept {
  return with_process([&](Process& process) {
    const Mode before = process.mode.exchange(mode);
    process.publish_limits();
    return before;
  });
}

bool count_cpu_calls(bool on) noexcept {
  return with_process([&](Process& process) {
    const bool before = process.observer.count_cpu_calls(on);
    process.publish_limits();
    return before;
  });
}

Totals totals_so_far() noexcept {
  return with_process([](Process& process) { return process.observer.totals(); });
}

std::string report_so_far() noexcept {
  return with_process([](Process& process) {
    return process.observer.snapshot(process.offloader.keeping_usage());
  });
}

bool promise_unchanged(Address address, Index bytes) noexcept {
  return with_process([&](Process& process) {
    process.offloader.promise({address, address + bytes});
    return true;
  });
}

bool release_promise(Address address) noexcept {
  return with_process([&](Process& process) { return process.offloader.release_promise(address); });
}

CallRecord offer(const MatrixCall& offered, const FinishOnCpu& finish) noexcept {
  CallRecord record{offered.routine};
  with_process([&](Process& process) {
    const Settings& settings = process.settings;
    const Mode mode = process.mode;
    process.observer.open(record, &offered.call);
    // OpenBLAS touches the operands even of a call that changes nothing.
    if (settings.device_pointers && changes_nothing(offered.call)) {
      record.cpu_reason = Reason::degenerate;
      record.is_done = true;
    } else if (settings.device_pointers && process.offloader.needs_gpu(offered.call)) {
      process.offloader.insist(offered.call);
      record.cpu_reason.reset();
      record.is_done = true;
    } else {
      record.cpu_reason = offered.is_ordinary
                              ? settings.rules_out(mode, offered.routine, offered.call)
                              : Reason::degenerate;
    }
    const auto* lapack = std::get_if<Lapack>(&offered.call);
    if (!record.cpu_reason && lapack != nullptr && is_plainly_indefinite(*lapack))
      record.cpu_reason = Reason::numerical;
    if (!record.cpu_reason && !record.is_done) {
      const double seconds =
          offered.wrapper_seconds +
          process.calibration.blas_seconds(offered.call, offered.cpu_threads, offered.cpu_library);
      record.cpu_reason = Reason::memory;  // In case of an exception.
      const int spinning = process.calibration.spinning(offered.cpu_threads, offered.cpu_library);
      process.offer(mode, offered.call, {seconds, spinning}, finish, record, offered.may_keep);
    }
    Observer::note_route(record, offered.call);
  });
  return record;
}

void conclude(const CallRecord& record) noexcept {
  if (record.begins_set_up) {
    const ThreadStateGuard guard;
    with_process([](Process& process) { process.offloader.begin_set_up(); });
  }
  if (record.is_observed) with_process([&](Process& process) { process.observer.close(record); });
}

void count_unread_call(Routine routine, Reason reason) noexcept {
  conclude(offer(routine, {reason}, {}));
}

bool may_skip_measuring(const Fft& fft, int threads) noexcept {
  return with_process([&](Process& process) {
    if (!process.settings.skip_fftw_measuring) return false;
    const PlanRecord plan = process.describe_plan(fft, true, [=] { return threads; });
    const Mode mode = process.mode;
    const bool ready =
        !process.rules_out(mode, plan) && process.offloader.get_ready(mode, fft, plan.cpu_seconds);
    process.publish_limits();
    return ready;
  });
}

void record_plan(const void* plan, const Transform& transform, bool measured,
                 const CountThreads& count_threads) noexcept {
  forget_plan(plan);
  if (plan == nullptr) return;
  with_process([&](Process& process) {
    const auto* fft = std::get_if<Fft>(&transform);
    const PlanRecord record = fft != nullptr ? process.describe_plan(*fft, measured, count_threads)
                                             : PlanRecord{transform, std::get<Reason>(transform)};
    if (!record.cpu_reason) {
      detail::plans.insert(plan, record);
    } else if (detail::every_plan_examined || kept_plans.size() < most_plans_kept_in_case) {
      kept_plans.insert(plan, record);
    }
  });
}

const PlanRecord* find_plan(const void* plan) noexcept {
  const PlanRecord* record = detail::plans.find(plan);
  return record != nullptr ? record : kept_plans.find(plan);
}

void forget_plan(const void* plan) noexcept {
  detail::plans.erase(plan);
  kept_plans.erase(plan);
}

std::optional<Reason> rules_out(const PlanRecord& plan) noexcept {
  return with_process([&](Process& process) { return process.rules_out(process.mode, plan); });
}

CallRecord offer(Routine routine, const PlanRecord& execution,
                 std::optional<Reason> cpu_reason) noexcept {
  const auto* fft = std::get_if<Fft>(&execution.transform);
  CallRecord record{routine, execution.work};
  record.cpu_reason =
      fft != nullptr ? cpu_reason.value_or(Reason::memory) : std::get<Reason>(execution.transform);
  with_process([&](Process& process) {
    const bool matters = fft != nullptr && (!cpu_reason || process.observer.sees_every_call());
    const std::optional<Call> call = matters ? std::optional<Call>(*fft) : std::nullopt;
    process.observer.open(record, call ? &*call : nullptr);
    if (!call || cpu_reason) return;
    const ThreadStateGuard guard;
    process.offer(process.mode, *call, execution.cpu_seconds, {}, record);
    Observer::note_route(record, *call);
  });
  return record;
}

CallRecord offer(const PythonTransform& offered) noexcept {
  PlanRecord execution{offered.transform};
  std::optional<Reason> cpu_reason = Reason::memory;  // In case of an exception.
  if (const auto* fft = std::get_if<Fft>(&offered.transform)) {
    with_process([&](Process& process) {
      execution.work = work_of(*fft);
      execution.cpu_reason = process.settings.rules_out(Mode::automatic, offered.routine, *fft);
      execution.cpu_seconds =
          process.calibration.fft_seconds(*fft, offered.library, offered.threads);
      cpu_reason = process.rules_out(process.mode, execution);
    });
  }
  return offer(offered.routine, execution, cpu_reason);
}

}  // namespace updraft
