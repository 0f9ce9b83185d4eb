#pragma once

#include "core/device.hpp"

namespace updraft::test {

/// What a program would use CUDA for: memory that is not pageable. It is never given back.
class Allocator {
 public:
  virtual Address allocate(Memory memory, Index bytes) = 0;
  virtual void copy(Address to, Address from, Index bytes) = 0;

 protected:
  ~Allocator() = default;
};

/// The host devices' second export.
extern "C" [[gnu::visibility("default")]] Allocator* updraft_backend_allocator();

/// That of the host devices in `module`, or CUDA's if that is null.
Allocator& allocator_for(const char* module);

}  // namespace updraft::test
