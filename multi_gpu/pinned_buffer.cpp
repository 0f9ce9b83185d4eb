#include "multi_gpu/pinned_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace updraft {
namespace {

constexpr Index huge_page = 2 * mebibyte;

/// Pinned pages cannot be swapped or reclaimed, so too many would get the program killed.
Index most_to_pin() { return sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE); }

}  // namespace

Status PinnedBuffer::grow(Device& device, Index bytes) {
  if (bytes <= bytes_) return {};
  constexpr Status exhausted{Status::Code::out_of_memory, "pinning host memory", "out of memory"};
  bytes = round_up(bytes, huge_page);
  if (bytes > most_to_pin()) return exhausted;
  if (const Status status = release(); !status.ok()) return status;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return exhausted;  // NOLINT(performance-no-int-to-ptr)
  madvise(memory, bytes, MADV_HUGEPAGE);
  // Copy-on-write after a fork could part us from the pages that the device knows.
  madvise(memory, bytes, MADV_DONTFORK);
  if (const Status status = device.pin(memory, bytes); !status.ok()) {
    munmap(memory, bytes);
    return status;
  }
  device_ = &device;
  memory_ = memory;
  bytes_ = bytes;
  return {};
}

Status PinnedBuffer::release() {
  if (memory_ == nullptr) return {};
  const Status status = device_->unpin(memory_);
  munmap(memory_, bytes_);
  memory_ = nullptr;
  bytes_ = 0;
  return status;
}

}  // namespace updraft
