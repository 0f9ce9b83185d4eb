#pragma once

#include <functional>

#include "core/device.hpp"

namespace updraft::test {

/// What a program would use CUDA for. The memory that it allocates is never given back.
class Allocator {
 public:
  virtual Address allocate(Memory memory, Index bytes) = 0;
  virtual void copy(Address to, Address from, Index bytes) = 0;
  /// By anyone.
  virtual Index device_bytes_in_use() = 0;
  /// Runs `action` while the program records a graph, and throws if that or its context suffered.
  /// A blocking stream is one that waits for the default stream.
  virtual void while_recording(bool on_blocking_stream, const std::function<void()>& action) = 0;

 protected:
  ~Allocator() = default;
};

/// The host devices' second export.
extern "C" [[gnu::visibility("default")]] Allocator* updraft_backend_allocator();

/// That of the host devices in `module`, or CUDA's if that is null.
Allocator& allocator_for(const char* module);

}  // namespace updraft::test
