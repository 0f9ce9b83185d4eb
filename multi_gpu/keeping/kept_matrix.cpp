#include "multi_gpu/keeping/kept_matrix.hpp"

#include <cstring>

namespace updraft {

ByteRanges touching(const KeptOperand& operand, ByteRanges ranges) {
  std::erase_if(ranges, [&](ByteRange range) {
    return blocks_in(range, operand.view, operand.uplo).empty();
  });
  return ranges;
}

KeptMatrix::KeptMatrix(const View& host, bool is_promised)
    : host_(host), is_promised_(is_promised), watch_(span_of(host)) {}

void KeptMatrix::forget_contents() {
  disarm();
  missing_.fill({span_of(host_)});
  unprotected_.clear();
}

std::optional<WatchObstacle> KeptMatrix::arm() {
  forget_contents();
  return watch_.arm();
}

std::array<bool, 2> KeptMatrix::halves_in(const KeptOperand& part) const {
  const auto [rows, columns] = host_.position_of(part.view);
  const Uplo half = rows.begin == columns.begin ? part.uplo : Uplo::both;
  return {half != Uplo::upper, half != Uplo::lower};
}

void KeptMatrix::compare_edges(const KeptOperand& part, bool reads_all) {
  unproved_edges_.clear();
  for (const int end : {0, 1}) {
    const ByteRange edge = watch_.edges()[end];
    const ByteRange used = edge.within(span_of(part.view));
    if (!is_watched() || used.is_empty()) continue;
    edge_bytes_[end].resize(edge.bytes());
    std::byte* const known = &edge_bytes_[end][used.begin - edge.begin];
    if (reads_all && std::memcmp(known, pointer_to(used.begin), used.bytes()) == 0) continue;
    for (ByteRanges& half : missing_) half = united(half, {used});
    if (reads_all) {
      std::memcpy(known, pointer_to(used.begin), used.bytes());
    } else {
      unproved_edges_.push_back(used);
    }
  }
}

ByteRanges KeptMatrix::missing(const KeptOperand& part) const {
  ByteRanges ranges;
  const std::array<bool, 2> reads = halves_in(part);
  for (const int half : {0, 1}) {
    if (reads[half]) ranges = united(std::move(ranges), missing_[half]);
  }
  return touching(part, std::move(ranges));
}

void KeptMatrix::add_unproved(const ByteRanges& pages) {
  if (pages.empty()) return;
  for (ByteRanges& half : missing_) half = united(half, pages);
  unprotected_ = united(unprotected_, pages);
}

ByteRanges KeptMatrix::unprotected(const KeptOperand& part) const {
  return touching(part, unprotected_);
}

std::optional<WatchObstacle> KeptMatrix::protect(const ByteRanges& pages) {
  unprotected_ = without(unprotected_, pages);
  return watch_.rearm(pages);
}

// A range stays missing unless the part has all of that half's elements in it.
void KeptMatrix::note_sent(const KeptOperand& part, const ByteRanges& ranges) {
  const bool has_whole_columns = part.uplo == Uplo::both && part.view.rows() == host_.rows();
  if (!has_whole_columns && part.view != host_) return;
  ByteRanges settled = without(without(ranges, unprotected_), unproved_edges_);
  for (ByteRange& range : settled) range = range.within(span_of(part.view));
  std::erase_if(settled, std::mem_fn(&ByteRange::is_empty));
  const std::array<bool, 2> sent = halves_in(part);
  for (const int half : {0, 1}) {
    if (sent[half]) missing_[half] = without(missing_[half], settled);
  }
}

}  // namespace updraft
