#include "multi_gpu/chunk_list.hpp"

#include <algorithm>

namespace updraft {

ChunkList::ChunkList(const std::vector<Transfer>& transfers, Index chunk_bytes, Index piece_bytes)
    : transfers_(transfers) {
  Index offset = 0;
  for (const Transfer& transfer : transfers) {
    const Index size = element_bytes(transfer.host.precision);
    const Tiling chunks(transfer.host, chunk_bytes / size);
    for (Index index = 0; index < chunks.count(); ++index) {
      const View host = chunks.tile(transfer.host, index);
      const Tiling pieces(host, piece_bytes / size);
      chunks_.push_back(
          {&transfer, host, chunks.tile(transfer.device, index), offset, pieces, pieces_});
      offset += host.bytes();
      pieces_ += pieces.count();
    }
  }
}

Piece ChunkList::piece(Index index) const {
  const auto starts_later = [](Index piece, const Chunk& chunk) {
    return piece < chunk.first_piece;
  };
  const auto chunk = std::upper_bound(chunks_.begin(), chunks_.end(), index, starts_later) - 1;
  const auto cut = [&](const View& view) {
    return chunk->pieces.tile(view, index - chunk->first_piece);
  };
  return {chunk - chunks_.begin(), cut(chunk->host),
          static_cast<Index>(cut(chunk->host.packed_at(0)).address)};
}

}  // namespace updraft
