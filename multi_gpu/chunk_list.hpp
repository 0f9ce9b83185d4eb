#pragma once

#include <functional>
#include <vector>

#include "multi_gpu/schedule.hpp"
#include "multi_gpu/tiling.hpp"

namespace updraft {

/// How a transfer passes between the program's operand and a device.
enum class Passage : std::uint8_t {
  staged,   ///< Through a pinned ring, with threads copying.
  copied,   ///< In one copy by the device.
  blended,  ///< A download that the device applies to an operand in its own reach.
};

using ChoosePassage = std::function<Passage(const Transfer&)>;

/// The part of a transfer that crosses the link in one copy. Chunks are large, because each copy
/// costs the link a few microseconds. Many threads stage one at once, a piece each, so that the
/// link need not wait while one thread fills it. A transfer that is not staged is one chunk, with
/// no pieces.
struct Chunk {
  const Transfer* transfer = nullptr;
  Passage passage = Passage::staged;
  View host;
  View device;
  Index offset = 0;  ///< The bytes in all earlier staged chunks.
  Tiling pieces;
  Index first_piece = 0;

  Index piece_count() const { return passage == Passage::staged ? pieces.count() : 0; }
};

struct Piece {
  Index chunk = 0;
  View host;
  Index offset = 0;  ///< Where it starts in the packed chunk, in bytes.
};

/// A queue of transfers as one sequence of chunks, and one sequence of their pieces.
class ChunkList {
 public:
  /// `transfers` must outlive the list.
  ChunkList(const std::vector<Transfer>& transfers, const ChoosePassage& choose_passage,
            Index chunk_bytes, Index piece_bytes);

  Index size() const { return std::ssize(chunks_); }
  const Chunk& operator[](Index index) const { return chunks_[index]; }
  Piece piece(Index index) const;

  /// How many pieces, and how many whole transfers, lie within the first `chunks`.
  Index pieces_within(Index chunks) const {
    return chunks < size() ? chunks_[chunks].first_piece : pieces_;
  }
  Index transfers_within(Index chunks) const {
    return chunks < size() ? chunks_[chunks].transfer - transfers_.data() : std::ssize(transfers_);
  }

  Index pieces() const { return pieces_; }
  Index staged_bytes() const { return staged_bytes_; }

 private:
  const std::vector<Transfer>& transfers_;
  std::vector<Chunk> chunks_;
  Index pieces_ = 0;
  Index staged_bytes_ = 0;
};

}  // namespace updraft
