#pragma once

#include "core/device.hpp"
#include "multi_gpu/pinned_buffer.hpp"
#include "multi_gpu/pipeline.hpp"

namespace updraft {

/// A device with the memory that is kept for it from call to call.
class Gpu {
 public:
  /// Uses at most `memory_limit` bytes of the device's memory.
  Gpu(Device& device, Index memory_limit);

  Device& device() const { return device_; }
  Index capacity() const { return capacity_; }
  Index pinned_bytes() const { return staging_.bytes(); }

  /// Makes everything ready for the program. If that takes more than the capacity, the status is
  /// `out_of_memory` with no action.
  Status place(const Program& program, Placement& placement);

 private:
  Status reserve(Index bytes);

  Device& device_;
  Index capacity_;
  Address memory_ = 0;
  Index reserved_ = 0;
  PinnedBuffer staging_;
};

}  // namespace updraft
