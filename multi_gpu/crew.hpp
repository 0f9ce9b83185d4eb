#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include "core/host_program.hpp"

namespace updraft {

/// Threads that sleep between calls and help the calling thread during one.
class Crew {
 public:
  enum class Role : std::uint8_t { caller, leader, helper };

  /// Starts a leader and helpers, `threads` in all, or as many as the system allows.
  Crew(int threads, const ProcessCores& cores);
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Runs `prepare` on the leader, then `work` on the caller and on every thread that wakes in
  /// time. The caller's `work` must not return while any is left. Neither may throw.
  ///
  /// Returns false, having run nothing, if the leader cannot take part. That is so when the caller
  /// is in a constructor under dlopen: it then holds the loader's lock, which CUDA needs.
  bool run(const std::function<void()>& prepare, const std::function<void(Role)>& work);

 private:
  enum class Phase : std::uint8_t { idle, posted, preparing, working };

  void wake_everyone();
  void serve(Role role);
  void lead();
  void help(Role role);
  bool wait_for_leader();

  std::vector<std::thread> threads_;
  const std::function<void()>* prepare_ = nullptr;
  const std::function<void(Role)>* work_ = nullptr;
  std::atomic<int> leader_wake_ups_ = 0;
  std::atomic<int> helper_wake_ups_ = 0;
  std::atomic<Phase> phase_ = Phase::idle;
  std::atomic<int> at_work_ = 0;
  std::atomic<bool> leader_at_loader_ = false;
  bool gave_up_on_leader_ = false;
  std::atomic<bool> dismissed_ = false;
};

}  // namespace updraft
