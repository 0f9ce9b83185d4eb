#include "multi_gpu/pinned_buffer.hpp"

#include <sys/mman.h>

#include "multi_gpu/host_memory.hpp"

namespace updraft {
namespace {

constexpr Index huge_page = 2 * mebibyte;

constexpr Status refusal{Status::Code::unsupported, "pinning host memory", "too little is free"};

}  // namespace

Status PinnedBuffer::grow(Device& device, Index bytes) {
  if (bytes <= bytes_) return {};
  if (bytes >= refused_bytes_) return refusal;
  const Status status = replace(device, round_up(bytes, huge_page));
  if (status.ok() || status.code == Status::Code::failed) return status;
  refused_bytes_ = bytes;
  return refusal;
}

Status PinnedBuffer::replace(Device& device, Index bytes) {
  // Pinned pages cannot be swapped or reclaimed, so too many would get the program killed.
  if (bytes - bytes_ > spare_host_bytes() / 2) return refusal;
  if (const Status status = release(); !status.ok()) return status;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return refusal;  // NOLINT(performance-no-int-to-ptr)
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
