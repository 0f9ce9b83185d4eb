#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "tests/support/allocator.hpp"

namespace updraft::test {

/// Knows which host memory stands for which kind. Device memory faults if the CPU touches it: its
/// contents lie elsewhere.
class HostAllocator final : public Allocator {
 public:
  Address allocate(Memory memory, Index bytes) override;
  void copy(Address to, Address from, Index bytes) override;

  Index device_bytes_in_use() override { return reserved_bytes; }
  void while_recording(bool /*on_blocking_stream*/, const std::function<void()>& action) override {
    action();
  }

  void pin(Address start, Index bytes);
  /// False if it was not pinned.
  bool unpin(Address start);

  Location locate(const View& view) const;
  /// The view through which a device gets at these elements.
  View reach(View view) const;

  std::atomic<Index> reserved_bytes = 0;  ///< By all devices.

 private:
  struct Region {
    Memory memory = Memory::pageable;
    Index bytes = 0;
    std::vector<std::byte> contents;
  };

  /// The kind of memory that holds all of the view, and where its first element really is.
  std::pair<Memory, Address> find(const View& view) const;

  mutable std::mutex mutex_;
  std::map<Address, Region, std::greater<>> regions_;
};

}  // namespace updraft::test
