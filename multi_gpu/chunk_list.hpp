#pragma once

#include <vector>

#include "multi_gpu/schedule.hpp"
#include "multi_gpu/tiling.hpp"

namespace updraft {

/// The part of a transfer that crosses the link in one copy. Chunks are large, because each copy
/// costs the link a few microseconds. Many threads stage one at once, a piece each, so that the
/// link need not wait while one thread fills it.
struct Chunk {
  const Transfer* transfer = nullptr;
  View host;
  View device;
  Index offset = 0;  ///< The bytes in all earlier chunks.
  Tiling pieces;
  Index first_piece = 0;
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
  ChunkList(const std::vector<Transfer>& transfers, Index chunk_bytes, Index piece_bytes);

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

 private:
  const std::vector<Transfer>& transfers_;
  std::vector<Chunk> chunks_;
  Index pieces_ = 0;
};

}  // namespace updraft
