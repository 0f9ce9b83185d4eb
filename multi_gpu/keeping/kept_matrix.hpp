#pragma once

#include "multi_gpu/keeping/byte_ranges.hpp"
#include "multi_gpu/plan/split_kept.hpp"
#include "multi_gpu/watching/write_watch.hpp"

namespace updraft {

/// A shard, and the device of the pool that holds it.
struct PlacedShard : Shard {
  std::size_t device_index = 0;

  Index allocated_bytes() const { return device.span_bytes(); }
};

/// A matrix of the program's, and what is known of its copy on the devices. An element of the copy
/// is right unless it is `missing`, or the watch fails to prove its page. One thread may use it at
/// a time. It reads the matrix only within a part that a call is using, since the rest may be gone.
class KeptMatrix {
 public:
  /// With a promise, nothing is watched.
  KeptMatrix(const View& host, bool is_promised);

  const View& host() const { return host_; }
  const WriteWatch& watch() const { return watch_; }
  bool is_watched() const { return !is_promised_; }

  /// Ends the watch, and takes all of the copy for missing.
  void forget_contents();
  void disarm() noexcept { watch_.disarm(); }
  /// Likewise forgets the contents, and then begins the watch.
  [[nodiscard]] std::optional<WatchObstacle> arm();

  /// The watch's edges are proved by comparing them. Each use of a part must begin with this.
  /// Unless the call `reads_all` of the part, another thread may write what it sends, so nothing is
  /// proved.
  void compare_edges(const KeptOperand& part, bool reads_all);

  /// What must be sent before this block of the matrix is read, besides what a check may find.
  ByteRanges missing(const KeptOperand& part) const;
  /// Takes note of what a check has found.
  void add_unproved(const ByteRanges& pages);
  /// Those of them that hold some of the part, and have not been protected again.
  ByteRanges unprotected(const KeptOperand& part) const;
  /// Until this is done, sending such pages leaves them missing.
  [[nodiscard]] std::optional<WatchObstacle> protect(const ByteRanges& pages);
  /// Says that all of the part's elements in these ranges have arrived.
  void note_sent(const KeptOperand& part, const ByteRanges& ranges);

  std::vector<PlacedShard> shards;
  int shards_asked_for = 0;
  /// False while it is being placed or protected, which a failure may leave half done.
  bool is_sound = false;
  /// What sending unprotected pages again and again has cost, in bytes.
  double weight_resent = 0;
  /// Calls do so for a while after a write, since computing twice would take longer.
  int calls_that_scan_first = 0;

 private:
  /// Whether the part has any of the lower half, and of the upper.
  std::array<bool, 2> halves_in(const KeptOperand& part) const;

  View host_;
  bool is_promised_;
  WriteWatch watch_;
  std::array<ByteRanges, 2> missing_;  // Of each half. The diagonal belongs to both.
  // As last compared. An element there that is not missing has this value in the copy.
  std::array<std::vector<std::byte>, 2> edge_bytes_;
  ByteRanges unproved_edges_;  // They stay missing through this use.
  ByteRanges unprotected_;     // They are missing from both.
};

/// Those of the ranges that hold some of the operand.
ByteRanges touching(const KeptOperand& operand, ByteRanges ranges);

}  // namespace updraft
