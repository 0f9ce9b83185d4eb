#pragma once

#include "core/host_program.hpp"
#include "multi_gpu/keeping/kept_memory.hpp"
#include "multi_gpu/keeping/not_kept.hpp"
#include "multi_gpu/keeping/proof.hpp"

namespace updraft {

/// One call's use of a kept copy of its operand. It holds the matrix until its scope is left, also
/// by a jump. Make it under `SignalsBlocked`.
///
/// An engine takes it through stages. Usually there is one, which sends the little that is missing
/// and computes while the threads scan, and which delivers nothing unless the proof holds.
class KeptUse {
 public:
  enum class Stage : std::uint8_t { scan, refresh, compute };

  /// What the call had to do for its copy.
  struct Effort {
    Index bytes_sent = 0;
    Index bytes_written = 0;  ///< By the program, under the watch.
    double weight = 0;        ///< The bytes that cross the link in the time that it all took.
    int shards = 0;           ///< Of the whole matrix.
  };

  /// A call that uses the copy in place waits for other threads' calls. Any other does without.
  KeptUse(KeptStore& store, const Call& call, const KeptOperand& operand, int least_shards = 1);
  ~KeptUse() { let_go(false); }
  KeptUse(const KeptUse&) = delete;
  KeptUse& operator=(const KeptUse&) = delete;

  /// Why the call must do without the copy, if it must.
  std::optional<NotKept> refusal() const { return refusal_; }
  /// Drops the matrix too.
  void refuse(NotKept reason);

  /// Settles the next stage, unless it refuses. It gives a GPU for each of the copy's shards. Only
  /// the leader may call it.
  Status prepare(DevicePool& pool, int first_device, int processes, std::vector<Gpu*>& gpus);
  Stage stage() const { return stage_; }
  const KeptCopy& copy() const { return copy_; }
  /// Null if this stage needs none.
  Proof* proof() { return proof_ ? &*proof_ : nullptr; }

  /// Says how the stage ended, once every thread has left. `is_in_doubt` if it failed in a way that
  /// a stale copy could explain. Returns whether another must follow.
  bool end_stage(bool finished, bool is_in_doubt);

  /// Of the operand, if the call needs no further memory for it.
  Index bytes_in_place() const { return bytes_in_place_; }
  /// The most that the next stage can keep busy. Waking more would only delay it.
  int useful_threads(const Call& call) const;
  int least_shards() const { return least_shards_; }
  const Effort& effort() const { return effort_; }

 private:
  static void let_go_on_jump(const void* self);
  void let_go(bool drops);
  Status place(DevicePool& pool, int first_device, int processes);
  bool is_placed() const;
  bool find_shards(DevicePool& pool, std::vector<Gpu*>& gpus);
  bool protect(Backend& backend, const ByteRanges& pages);
  void choose_stage(Backend& backend);
  bool judge(const ByteRanges& unproved);

  KeptStore& store_;
  KeptMatrix* matrix_ = nullptr;
  OnJump on_jump_{let_go_on_jump, this};
  const bool reads_all_;
  const bool may_shard_;
  const int least_shards_;
  std::optional<NotKept> refusal_;
  KeptCopy copy_;
  Stage stage_ = Stage::compute;
  std::optional<Proof> proof_;
  bool knows_writes_ = false;  // All that came before this call.
  bool must_scan_first_ = false;
  ByteRanges sent_;     // In earlier stages of this call.
  ByteRanges sending_;  // In this one.
  Index bytes_in_place_ = 0;
  Effort effort_;
};

}  // namespace updraft
