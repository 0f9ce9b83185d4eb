#pragma once

#include <chrono>
#include <thread>

namespace updraft {

/// Waits inside a call, where most waits are far shorter than a sleeping thread takes to wake.
class Backoff {
 public:
  void wait() {
    if (rounds_ < eager_rounds) {
      ++rounds_;
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }

  void reset() { rounds_ = 0; }

 private:
  static constexpr int eager_rounds = 2000;

  int rounds_ = 0;
};

}  // namespace updraft
