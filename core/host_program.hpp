#pragma once

// What a guest in someone else's process owes its threads.

#include <pthread.h>

#include <cfenv>
#include <csignal>

namespace updraft {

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
