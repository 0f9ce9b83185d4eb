#pragma once

#include <atomic>

#include "core/view.hpp"

namespace updraft {

/// An output that was only just allocated. Threads have the kernel provide its pages, a huge page
/// each, while they wait for the link. Left to the copies, they would all fault on the same one.
class FreshPages {
 public:
  /// Nothing is done for an array with gaps.
  explicit FreshPages(const View& array);

  /// Any number of threads may call it at once. It changes no byte. False once none are left.
  bool try_populate();

 private:
  Address begin_ = 0;
  Address end_ = 0;
  std::atomic<Address> next_ = 0;
};

}  // namespace updraft
