#include "multi_gpu/keeping/kept_use.hpp"

#include <unistd.h>

#include <utility>

namespace updraft {
namespace {

// Costs, as the bytes that cross the link meanwhile.
constexpr Index weight_of_transfer = 256 * kibibyte;
constexpr Index weight_of_unproved_run = 64 * kibibyte;
/// It reads the process's mappings and descriptors.
constexpr Index weight_of_protecting = 32 * mebibyte;
constexpr Index weight_of_protected_byte = 3;

/// More than this is sent in a stage of its own, after the scan, and is never backed up.
constexpr Index most_weight_beside_call = 8 * mebibyte;

constexpr int calls_that_scan_first = 4;

// A thread does this much in the time that it takes to wake.
constexpr Index bytes_for_copier = 128 * kibibyte;
constexpr Index bytes_for_scanner = 16 * mebibyte;

/// The holder may be stopped in a signal handler.
constexpr auto patience_with_holder = std::chrono::seconds(2);

Index bytes_in(const ByteRanges& ranges) {
  Index bytes = 0;
  for (const ByteRange range : ranges) bytes += range.bytes();
  return bytes;
}

/// Bands, triangles and LAPACK's factors may have elements that the call leaves out.
bool reads_all_of(const Call& call, const KeptOperand& operand) {
  const auto* op = std::get_if<MatrixVector>(&call);
  return op != nullptr ? op->form == MatrixVector::Form::general
                       : std::holds_alternative<Product>(call) && operand.uplo == Uplo::both;
}

/// CUDA can only be asked about one address at a time, and may have registered any page.
bool is_known_to_cuda(Backend& backend, const ByteRanges& ranges) {
  const Index page_bytes = getpagesize();
  for (const ByteRange pages : ranges) {
    for (Address page = pages.begin; page < pages.end; page += page_bytes) {
      if (backend.locate(list_at(page, Precision::s, 1)).memory != Memory::pageable) return true;
    }
  }
  return false;
}

}  // namespace

KeptUse::KeptUse(KeptStore& store, const Call& call, const KeptOperand& operand, int least_shards)
    : store_(store),
      reads_all_(reads_all_of(call, operand)),
      may_shard_(is_used_in_shards(call, operand)),
      least_shards_(may_shard_ ? least_shards : 1),
      copy_{operand} {
  const bool waits = is_used_in_place(call, operand);
  for (Backoff backoff; (matrix_ = store.try_to_hold(operand.view)) == nullptr && waits;) {
    const SignalsAllowed allowed;
    backoff.wait();
    if (backoff.waited() > patience_with_holder) break;
  }
  if (matrix_ == nullptr) refusal_ = NotKept::busy;
  if (matrix_ != nullptr && waits && !matrix_->shards.empty())
    bytes_in_place_ = operand.view.bytes();
}

void KeptUse::let_go_on_jump(const void* self) {
  KeptUse& use = *const_cast<KeptUse*>(static_cast<const KeptUse*>(self));
  use.proof_.reset();
  use.copy_ = {use.copy_.operand};
  use.sent_ = ByteRanges();
  use.sending_ = ByteRanges();
  use.let_go(false);
}

void KeptUse::let_go(bool drops) {
  if (const KeptMatrix* matrix = std::exchange(matrix_, nullptr))
    store_.let_go(*matrix, drops || !matrix->is_sound);
}

void KeptUse::refuse(NotKept reason) {
  refusal_ = reason;
  let_go(reason != NotKept::sharded);
}

Status KeptUse::prepare(DevicePool& pool, int first_device, int processes,
                        std::vector<Gpu*>& gpus) {
  proof_.reset();
  const Status status = place(pool, first_device, processes);
  if (is_shortage(status)) refuse(NotKept::memory);
  if (!status.ok()) return refusal_ ? Status{} : status;
  effort_.shards = static_cast<int>(matrix_->shards.size());
  if (!find_shards(pool, gpus)) return {};
  if (matrix_->is_watched() && !matrix_->watch().is_armed()) {
    if (!protect(pool.backend(), {matrix_->watch().covered()})) return {};
    knows_writes_ = true;
  }
  matrix_->compare_edges(copy_.operand, reads_all_);
  choose_stage(pool.backend());
  return {};
}

bool KeptUse::is_placed() const {
  return matrix_->is_sound &&
         std::max<Index>(matrix_->shards_asked_for, std::ssize(matrix_->shards)) >= least_shards_;
}

int KeptUse::useful_threads(const Call& call) const {
  constexpr Index all = std::numeric_limits<int>::max();
  if (bytes_in_place_ == 0 || !is_placed()) return all;
  const Index copied =
      operand_bytes(call) - bytes_in_place_ + bytes_in(matrix_->missing(copy_.operand));
  const Index scanned = matrix_->is_watched() ? matrix_->host().span_bytes() : 0;
  return static_cast<int>(std::min(
      all,
      1 + std::ssize(matrix_->shards) + copied / bytes_for_copier + scanned / bytes_for_scanner));
}

Status KeptUse::place(DevicePool& pool, int first_device, int processes) {
  KeptMatrix& matrix = *matrix_;
  const auto is_lost = [&](const PlacedShard& shard) {
    return pool.usage()[shard.device_index].is_retired();
  };
  if (is_placed() && std::ranges::none_of(matrix.shards, is_lost)) return {};
  matrix.is_sound = false;
  matrix.forget_contents();
  sent_.clear();
  store_.discard_shards(matrix);
  free_dropped(store_, pool);
  const Status status = allocate_shards(
      store_, pool, matrix, {least_shards_, may_shard_ ? max_devices : 1, first_device, processes});
  matrix.shards_asked_for = least_shards_;
  matrix.is_sound = status.ok();
  return status;
}

bool KeptUse::find_shards(DevicePool& pool, std::vector<Gpu*>& gpus) {
  const auto [rows, columns] = matrix_->host().position_of(copy_.operand.view);
  gpus.clear();
  copy_.shards.clear();
  for (const PlacedShard& shard : matrix_->shards) {
    const Index begin = std::max(columns.begin, shard.columns.begin);
    const Index count = std::min(columns.end(), shard.columns.end()) - begin;
    if (count <= 0) continue;
    gpus.push_back(pool.open(shard.device_index));
    copy_.shards.push_back({{begin - columns.begin, count},
                            shard.device.block(rows, {begin - shard.columns.begin, count})});
  }
  if (std::ranges::count(gpus, nullptr) > 0) {
    refuse(NotKept::memory);
  } else if (gpus.size() > 1 && !may_shard_) {
    refuse(NotKept::sharded);
  }
  return !refusal_;
}

// CUDA is asked afterwards, since a page that it pins later counts as written.
bool KeptUse::protect(Backend& backend, const ByteRanges& pages) {
  KeptMatrix& matrix = *matrix_;
  matrix.is_sound = false;
  effort_.weight += static_cast<double>(weight_of_protected_byte * bytes_in(pages));
  if (const auto obstacle = matrix.watch().is_armed() ? matrix.protect(pages) : matrix.arm()) {
    refuse(because_of(*obstacle));
  } else if (is_known_to_cuda(backend, pages)) {
    refuse(NotKept::registered);
  } else {
    matrix.is_sound = true;
  }
  return !refusal_;
}

void KeptUse::choose_stage(Backend& backend) {
  KeptMatrix& matrix = *matrix_;
  const KeptOperand& operand = copy_.operand;
  const Index gap = std::min(weight_of_transfer, operand.view.span_bytes() / 64);
  sending_ = united(without(matrix.missing(operand), sent_), {}, gap);
  copy_.missing.clear();
  Index weight = 0;
  for (const ByteRange range : sending_) {
    for (const Block& block : blocks_in(range, operand.view, operand.uplo)) {
      copy_.missing.push_back(block);
      weight += weight_of_transfer + operand.view.block(block.rows, block.columns).bytes();
    }
  }
  stage_ = weight > most_weight_beside_call ? Stage::refresh : Stage::compute;
  const bool needs_proof = matrix.is_watched() && !knows_writes_;
  if (needs_proof &&
      (stage_ == Stage::refresh || must_scan_first_ || matrix.calls_that_scan_first > 0))
    stage_ = Stage::scan;

  // Pages are protected before they are read, and a few only once sending them has cost as much.
  if (const ByteRanges pages = matrix.unprotected(operand);
      stage_ != Stage::scan && sent_.empty() && !pages.empty()) {
    matrix.weight_resent +=
        static_cast<double>(bytes_in(pages) + weight_of_transfer * std::ssize(pages));
    if (stage_ == Stage::refresh || matrix.weight_resent >= weight_of_protecting ||
        4 * bytes_in(pages) > operand.bytes()) {
      matrix.weight_resent = 0;
      if (!protect(backend, pages)) return;
    }
  }
  if (stage_ == Stage::scan) sending_.clear();
  if (needs_proof) proof_.emplace(matrix.watch(), std::bind_front(&KeptUse::judge, this));
}

bool KeptUse::judge(const ByteRanges& unproved) {
  KeptMatrix& matrix = *matrix_;
  const ByteRanges news =
      unproved.empty() ? unproved
                       : touching(copy_.operand, without(unproved, matrix.missing(copy_.operand)));
  matrix.add_unproved(unproved);
  knows_writes_ = true;
  effort_.bytes_written = bytes_in(news);
  effort_.weight += static_cast<double>(weight_of_unproved_run * std::ssize(unproved));
  matrix.calls_that_scan_first =
      news.empty() ? std::max(0, matrix.calls_that_scan_first - 1) : calls_that_scan_first;
  return news.empty();
}

bool KeptUse::end_stage(bool finished, bool is_in_doubt) {
  if (refusal_) return false;
  if (proof_ && proof_->has_failed() && !knows_writes_) {
    refuse(NotKept::memory);
    return false;
  }
  if (stage_ == Stage::scan) return finished && knows_writes_;
  if (!finished) {
    const bool is_unproved = proof_ && !proof_->holds();
    return is_unproved && is_in_doubt && !std::exchange(must_scan_first_, true);
  }
  for (const Block& block : copy_.missing) {
    const Index bytes = copy_.operand.view.block(block.rows, block.columns).bytes();
    effort_.bytes_sent += bytes;
    effort_.weight += static_cast<double>(bytes);
  }
  try {
    matrix_->note_sent(copy_.operand, sending_);
    if (stage_ == Stage::refresh) sent_ = united(sent_, sending_);
  } catch (const std::bad_alloc&) {
    if (stage_ == Stage::refresh) refuse(NotKept::memory);
  }
  return stage_ == Stage::refresh && !refusal_;
}

}  // namespace updraft
