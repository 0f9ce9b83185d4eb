#pragma once

#include <memory>

#include "core/process_cores.hpp"
#include "multi_gpu/run/offload.hpp"

namespace updraft {

class Supervisor;

struct EngineOptions {
  DevicePoolOptions pool;
  ProcessCores cores;
  int threads = cores.share_among(1);  ///< The caller included.
  bool peer_copies = true;
  KeptStore* kept = nullptr;  ///< Its matrices give way to calls that need the memory.
};

struct Outcome {
  bool finished = false;
  /// Why not. It is ok if the call merely did not fit, or if a device was retired, which the usage
  /// shows. It is `failed` or `no_device` if the engine must not run again.
  Status status;
  /// A GPU has died with operands that it held, or has hung while writing to one, so nothing can
  /// finish the call.
  bool lost = false;
  Reason reason = Reason::gpu_failed;  ///< For the user, if it did not finish.
  /// Set if a call to BLAS did not finish, but part of its output is final. It knows the rest, and
  /// may be asked while the engine runs other calls.
  std::shared_ptr<const Execution> partial{};
};

/// Runs calls on a pool of devices, one call at a time. Only the engine's own threads call them.
///
/// Under `SignalsBlocked`, it lets the program's signals in while it copies or waits. If a handler
/// jumps out, the jump waits until the threads and the devices have let go of the operands.
class Engine {
 public:
  explicit Engine(EngineOptions options);

  /// Loads the back end and lists the devices, if nothing else has.
  Outcome list(const Allowance& allowance = {});
  /// Opens the first device that works, if `run` has not, so that `usage` describes it.
  Outcome start(const Allowance& allowance = {});

  /// If a device fails or hangs while the call can still start afresh, the others take it. If it
  /// did not finish, its inputs are as they were, even if a transform or LAPACK overwrites them.
  /// It takes an operand from the `use`, and sends it as usual if that is refused.
  Outcome run(const Call& call, Allowance allowance = {}, KeptUse* use = nullptr);

  /// Does all that `run` does before it touches an operand, and says whether the call could run.
  Outcome rehearse(const Call& call, const Allowance& allowance);

  /// Makes the call's plans and loads its libraries. It touches no operand, even to read it.
  Outcome prepare_steps(const Call& call, const Allowance& allowance);

  /// Gives back the devices' memory and the pinned memory, which the next call takes anew.
  /// Closing the libraries gives back more, but spoils a graph that the program is recording.
  Outcome release(const Allowance& allowance = {}, bool closes_libraries = false);

  /// Frees the kept matrices that have been dropped, as any call does.
  Outcome free_dropped_matrices(const Allowance& allowance = {});

  /// Whether the last `run` wrote any output, even if it then put the input back.
  bool wrote_output() const { return wrote_output_; }
  /// Whether any device has ever hung. CUDA's exit handlers may then hang too.
  bool has_hung() const { return hangs_ > 0; }

  const std::vector<DeviceUsage>& devices() const { return shared_.devices.usage(); }
  int most_ranks_per_gpu() const { return shared_.devices.most_ranks_per_gpu(); }
  Usage usage() const { return {devices(), peak_pinned_bytes_, threads_.size()}; }

 private:
  using Prepare = std::function<Status()>;

  Outcome run_on_threads(const Prepare& prepare, const Offload* offload,
                         const Allowance& allowance);
  Outcome on_leader(const Prepare& prepare, const Allowance& allowance);
  void settle(Execution* execution, Supervisor& supervisor);
  Outcome attempt(const Call& call, const Allowance& allowance, KeptUse* use = nullptr);
  Outcome attempt_in_stages(const Call& call, Allowance allowance, KeptUse& use);
  Outcome attempt_each_method(const Call& call, const Allowance& allowance, KeptUse* use);
  template <class Attempt>
  Outcome until_no_device_fails(Attempt attempt);

  SharedResources shared_;
  // The leader made it, and frees it several times as fast as the caller could.
  std::shared_ptr<const Execution> last_execution_;
  Index peak_pinned_bytes_ = 0;
  bool wrote_output_ = false;
  int hangs_ = 0;
  CopyThreadPool threads_;
};

}  // namespace updraft
