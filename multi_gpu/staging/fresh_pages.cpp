#include "multi_gpu/staging/fresh_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace updraft {
namespace {

constexpr Address huge_page_bytes = 2 * mebibyte;
/// MADV_POPULATE_WRITE. A kernel before 5.14 refuses it, and the copies then take the faults.
constexpr int populate_for_writing = 23;

}  // namespace

FreshPages::FreshPages(const View& array) {
  if (array.bytes() < static_cast<Index>(2 * huge_page_bytes) ||
      array.span_bytes() != array.bytes())
    return;
  const auto page_bytes = static_cast<Address>(getpagesize());
  begin_ = array.lowest_address() / page_bytes * page_bytes;
  end_ = array.lowest_address() + array.bytes();
  next_ = begin_ / huge_page_bytes * huge_page_bytes;
}

bool FreshPages::try_populate() {
  if (next_ >= end_) return false;
  const Address start = next_.fetch_add(huge_page_bytes);
  if (start >= end_) return false;
  const Address first = std::max(start, begin_);
  madvise(pointer_to(first), std::min(start + huge_page_bytes, end_) - first, populate_for_writing);
  return true;
}

}  // namespace updraft
