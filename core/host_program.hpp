#pragma once

// What a guest in someone else's process owes it.

#include <pthread.h>
#include <sched.h>

#include <cfenv>
#include <csignal>
#include <string_view>

namespace updraft {

bool write_file(const char* path, std::string_view text);

/// Adds text to a file in one write. No descriptor is kept, since the program might close it and
/// reuse its number.
bool append_to_file(const char* path, std::string_view text);

/// Sends later warnings to this file, whenever it can be written. No other thread may be warning.
void set_log_file(std::string_view path);

/// Writes one line to the log, or else to stderr. It allocates nothing, so it is safe on the way to
/// a recovery.
[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

/// Writes one line to stderr, and to any log, and ends the process, for a call that nothing can
/// serve.
[[noreturn, gnu::format(printf, 2, 3)]] void give_up(int status, const char* format, ...);

/// The processors that any of the process's threads may now run on. One thread's own set can be far
/// smaller: OMP_PROC_BIND gives each a single core.
class ProcessCores {
 public:
  ProcessCores();

  int count() const;
  /// How many of them one of `ranks` processes that a launcher started on this machine may keep
  /// busy.
  int share_among(int ranks) const;
  const cpu_set_t& all() const { return cores_; }

 private:
  cpu_set_t cores_{};
};

/// Shields the calling thread from our work, and our work from it: errno and the floating-point
/// flags are put back, arithmetic rounds to nearest without traps, and cancellation waits.
class ThreadStateGuard {
 public:
  ThreadStateGuard();
  ~ThreadStateGuard();
  ThreadStateGuard(const ThreadStateGuard&) = delete;
  ThreadStateGuard& operator=(const ThreadStateGuard&) = delete;

 private:
  int errno_;
  int cancel_state_ = 0;
  std::fenv_t floating_point_{};
};

/// Threads started in this scope never receive the program's signals. Faults stay deliverable,
/// since a program may handle faults on its own arrays.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t previous_{};
};

}  // namespace updraft
