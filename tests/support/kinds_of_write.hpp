#pragma once

// Every way in which a program's memory can change, for tests of anything that assumes it has not.

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include "multi_gpu/watching/byte_range.hpp"

namespace updraft::test {

using Bytes = std::span<const std::byte>;

/// MADV_PAGEOUT, which older headers lack.
constexpr int advise_page_out = 21;

/// Private anonymous pages in a mapping of their own, which start on a huge page's boundary.
class Arena {
 public:
  explicit Arena(Index bytes);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  ByteRange pages() const { return pages_; }

 private:
  ByteRange reserved_;
  ByteRange pages_;
};

/// Acts on the pages of an `Arena` that `data` would touch at `target`, and leaves them private,
/// anonymous and writable. False if this system cannot do it.
struct KindOfWrite {
  std::string_view name;
  bool (*apply)(Address target, Bytes data);
};

/// Each either puts the data at the target, or zeroes the pages whole.
std::span<const KindOfWrite> kinds_of_write();
/// Each disturbs the pages' mapping, but changes no byte.
std::span<const KindOfWrite> kinds_of_disturbance();

/// Puts data at a target without going through this process's page tables.
using HiddenWriter = std::function<void(Address target, Bytes data)>;

/// Gives some pages of an `Arena` a hidden writer, and keeps their contents. They are ordinary
/// again once it is destroyed. It is empty if this system cannot do it.
struct KindOfHiddenWriter {
  std::string_view name;
  HiddenWriter (*attach)(ByteRange pages);
};

std::span<const KindOfHiddenWriter> kinds_of_hidden_writer();

/// Replaces the pages with fresh ones, as free and malloc do at one address.
void map_afresh(ByteRange pages);

}  // namespace updraft::test
