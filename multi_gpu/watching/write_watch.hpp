#pragma once

// The proof that host memory is unchanged. docs/watching-writes.md gives the reasoning.
//
//   WriteWatch watch(bytes);
//   if (!watch.arm()) copy(bytes);                      // Arm first, and copy after.
//   ...
//   const auto stale = WriteCheck(watch).unproved();
//   if (!watch.rearm(stale)) copy(stale);               // Likewise.
//   copy(watch.edges());                                // Unless they compare equal.
//
// The caller must itself make sure, at each `arm` and `rearm`, that CUDA has not registered any of
// the memory (`Backend::locate`), since a GPU writes such pages unseen.
//
// Unless it says otherwise, a function here may lock, allocate, throw bad_alloc and change errno,
// so it belongs under `SignalsBlocked` and `ThreadStateGuard`. Different watches may be used by
// different threads at once.

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "multi_gpu/watching/byte_range.hpp"
#include "multi_gpu/watching/watch_obstacle.hpp"

namespace updraft {

/// What would stop any range from being armed now, if anything.
std::optional<WatchObstacle> obstacle_to_watching();

/// Whether arming this range would fail with `overlap`.
bool overlaps_armed_watch(ByteRange bytes);

/// Has the kernel record writes to the whole pages inside a range. The program may do anything with
/// the memory meanwhile, even unmap it. In a forked child, a parent's watch proves nothing and does
/// nothing.
class WriteWatch {
 public:
  WriteWatch() = default;
  /// Not yet armed.
  explicit WriteWatch(ByteRange bytes);
  WriteWatch(WriteWatch&& other) noexcept;
  WriteWatch& operator=(WriteWatch&& other) noexcept;
  ~WriteWatch() { disarm(); }

  ByteRange bytes() const { return bytes_; }
  ByteRange covered() const { return covered_; }
  /// The bytes before and after `covered`, of which nothing is ever proved. Either may be empty.
  std::array<ByteRange, 2> edges() const {
    return {{{bytes_.begin, covered_.begin}, {covered_.end, bytes_.end}}};
  }
  /// True from a successful `arm` until `disarm` or a failure.
  bool is_armed() const { return id_ != 0; }

  /// Forgets all writes so far. Only what is copied after this returns may be reused, and no write
  /// to those bytes may be under way meanwhile. After an obstacle, the watch is disarmed.
  [[nodiscard]] std::optional<WatchObstacle> arm();
  /// The same for every page of an armed watch that these ranges touch, so the caller must copy
  /// those pages whole. The ranges from a check are whole pages. Other pages keep their record.
  [[nodiscard]] std::optional<WatchObstacle> rearm(std::span<const ByteRange> ranges);
  /// Lets the program write at full speed again.
  void disarm() noexcept;

 private:
  friend class WriteCheck;

  ByteRange bytes_;
  ByteRange covered_;
  std::uint64_t id_ = 0;
};

/// One look at a watch, which changes nothing. It sees every write that ended before it was made.
/// The watch must stay as it is meanwhile.
class WriteCheck {
 public:
  explicit WriteCheck(const WriteWatch& watch);

  /// Scans one slice, or returns false if all have been claimed. Any number of threads may call it
  /// at once. It neither allocates nor locks, and a signal handler may jump out of it.
  bool try_scan() noexcept;
  Index slices() const { return static_cast<Index>(slices_.size()); }

  /// Scans the slices that nobody has claimed, and returns the parts of `covered` that are not
  /// proved unchanged: whole pages, in order, with neighbours joined. They include any slice whose
  /// scan has not ended, and pages that are swapped out or dropped.
  std::vector<ByteRange> unproved();

 private:
  /// Some 50 µs of scanning if the pages are small.
  static constexpr int pages_in_slice = 8192;

  struct Slice {
    enum class Found : std::uint8_t { nothing, some, all };

    std::atomic<Found> found = Found::nothing;
    std::bitset<pages_in_slice> is_unwritten;  // Only if some are.
  };

  ByteRange pages_of(Index slice) const;
  std::vector<ByteRange> unwritten_runs() const;

  ByteRange covered_;
  std::uint64_t id_;
  Address page_bytes_;
  int pagemap_ = -1;
  std::vector<Slice> slices_;
  std::atomic<Index> next_ = 0;
};

}  // namespace updraft
