#include "tests/host_devices/host_allocator.hpp"

#include <sys/mman.h>

#include <cstring>

namespace updraft::test {

Address HostAllocator::allocate(Memory memory, Index bytes) {
  Region region{memory, bytes, std::vector<std::byte>(bytes)};
  const Address start = address_of(
      memory == Memory::device ? mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                               : region.contents.data());
  const std::scoped_lock lock(mutex_);
  regions_[start] = std::move(region);
  return start;
}

void HostAllocator::copy(Address to, Address from, Index bytes) {
  const auto reached = [&](Address address) { return pointer_to(reach({address}).address); };
  std::memcpy(reached(to), reached(from), bytes);
}

void HostAllocator::pin(Address start, Index bytes) {
  const std::scoped_lock lock(mutex_);
  regions_[start] = {Memory::pinned, bytes, {}};
}

bool HostAllocator::unpin(Address start) {
  const std::scoped_lock lock(mutex_);
  return regions_.erase(start) == 1;
}

Location HostAllocator::locate(const View& view) const { return {find(view).first}; }

View HostAllocator::reach(View view) const {
  view.address = find(view).second;
  return view;
}

std::pair<Memory, Address> HostAllocator::find(const View& view) const {
  const std::scoped_lock lock(mutex_);
  const auto found = regions_.lower_bound(view.address);
  if (found == regions_.end()) return {Memory::pageable, view.address};
  const auto& [start, region] = *found;
  if (view.address + view.span_bytes() > start + region.bytes)
    return {Memory::pageable, view.address};
  const Address contents = region.contents.empty() ? start : address_of(region.contents.data());
  return {region.memory, contents + (view.address - start)};
}

}  // namespace updraft::test
