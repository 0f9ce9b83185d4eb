#pragma once

// The seam between the library and a back-end module. Each side has its own hidden C++ runtime, so
// only plain data crosses: no exception, no container, and no memory for the other side to free.

#include <algorithm>
#include <array>

#include "core/op.hpp"

namespace updraft {

constexpr int max_devices = 8;

struct [[nodiscard]] Status {
  enum class Code : std::uint8_t {
    ok,
    no_device,      ///< The machine has no GPU or no driver, which is not an error.
    over_limit,     ///< More memory than Updraft may use, which is not an error.
    out_of_memory,  ///< The device still works.
    unsupported,    ///< The device still works, but cannot run this op.
    rejected,       ///< The call's numbers must go to the CPU library, which is not an error.
    inaccurate,     ///< Likewise, unless another method does better on the device.
    miscounted,     ///< The steps were written for another count than the device found.
    failed,         ///< The device must not be used again.
  };

  Code code = Code::ok;
  const char* action = "";  ///< From a back end, both texts last as long as the process.
  const char* reason = "";
  Range counted{};  ///< What a device that says `miscounted` found.

  bool ok() const { return code == Code::ok; }
  bool is_for_good() const { return code == Code::failed || code == Code::no_device; }
};

/// The liberties that the user lets a GPU take with products. By default there are none.
struct Arithmetic {
  /// What the factors of a single-precision product may be rounded to. Sums stay in full.
  enum class Single : std::uint8_t { full, tf32, bf16, fp16 };

  Single single = Single::full;
  bool emulates_double = false;  ///< With integer tensor cores, where that is faster.
};

/// Peak arithmetic rates, in operations a second.
struct FlopRates {
  double single_precision = 0;
  double double_precision = 0;

  double in(Precision precision) const {
    return is_double(precision) ? double_precision : single_precision;
  }

  /// With what emulation is assumed to reach.
  FlopRates under(Arithmetic arithmetic) const {
    constexpr double slowdown = 16;
    return {
        single_precision,
        std::max(double_precision, arithmetic.emulates_double ? single_precision / slowdown : 0)};
  }
};

struct DeviceInfo {
  std::array<char, 64> name{};
  Index free_bytes = 0;  ///< When the device was opened.
  Index total_bytes = 0;
  FlopRates rates;
  int numa_node = -1;  ///< The host memory nearest to it; negative if unknown.
  bool can_emulate_double = false;
  std::array<char, 48> uuid{};  ///< As the driver spells it, or empty if it has none.
};

/// The kinds of memory that a program's operand can lie in.
enum class Memory : std::uint8_t { pageable, pinned, managed, device };

struct Location {
  Memory memory = Memory::pageable;
  int ordinal = 0;  ///< The GPU that managed or device memory belongs to.

  bool is_on_gpu() const { return memory == Memory::managed || memory == Memory::device; }
};

enum class Queue : std::uint8_t { upload, compute, download };

/// One GPU: a block of memory and three queues. Each queue runs its operations in order, and
/// nothing orders one queue against another. Any thread may call, but only one at a time.
class Device {
 public:
  /// The most operations a queue may hold that `count_finished` has not yet counted.
  static constexpr Index queue_depth = 64;
  /// The largest order of a triangular op.
  static constexpr Index triangular_order = 128;

  virtual DeviceInfo info() const = 0;

  /// Lets every device of this back end copy to and from the host memory.
  virtual Status pin(void* memory, Index bytes) = 0;
  virtual Status unpin(void* memory) = 0;

  /// Replaces the block of memory; the old one is gone even on failure. Zero bytes leave it with
  /// none. The queues must be idle.
  virtual Status reserve(Index bytes, Address& base) = 0;

  /// Memory apart from the block, which lasts until it is freed. Every device with this ordinal may
  /// use it in ops and copies, and free it, and no peer may. The queues need not be idle, but
  /// either call may wait for them, and no queued work may use memory that is freed.
  virtual Status allocate(Index bytes, Address& address) = 0;
  virtual Status free(Address address) = 0;

  /// Lets devices with this ordinal copy straight out of the blocks that are reserved from now on.
  /// `unsupported` if they cannot reach them.
  virtual Status admit(int ordinal) = 0;

  /// Gets ready for ops of this shape, wherever they lie, and says what workspace they need. What
  /// it makes for that, a plan, may hold memory outside the block. The queues must be idle.
  virtual Status prepare(const Op& op, Index& workspace_bytes) = 0;
  /// Counts all plans as idle until an op that needs them is next prepared.
  virtual void set_plans_aside() = 0;
  virtual Index idle_plan_bytes() const = 0;
  /// Drops idle plans until those left hold at most `bytes`. The queues must be idle.
  virtual Status trim_plans(Index bytes) = 0;

  /// Frees what its libraries hold, until an op is next prepared. The queues must be idle. It waits
  /// for the whole GPU, which spoils any graph that the program is recording.
  virtual Status close_libraries() = 0;

  /// Gets ready to use an operand in managed or device memory, and waits for work that the program
  /// has queued on its default stream. The queues must be idle.
  virtual Status acquire(const View& operand, const Location& location) = 0;

  /// Queues a copy between views that are both dense or both matrices, and not pageable. An upload
  /// may come from the block of a device that has admitted this one. It is `unsupported` if the
  /// device refuses it outright.
  virtual Status copy(Queue queue, const View& from, const View& to) = 0;

  /// Queues as a download a blend into an acquired operand on this GPU.
  virtual Status deliver(const Blend& blend) = 0;

  /// Queues a prepared op. A product has no triangles. An FFT is dense and interleaved: in place if
  /// it is complex, and otherwise out of place, when it may spoil its input. An op that
  /// `is_judged` is waited for, and may be `rejected`, `inaccurate` or `miscounted`. A
  /// `MatrixVector` has any order, and its matrix may be an acquired operand, if that is managed or
  /// on this GPU.
  virtual Status compute(const Op& op, Address workspace) = 0;

  /// Waits until the queues have stopped. If that succeeds, everything in them was done, and will
  /// not be counted. Only this and `unpin` may be called after a failure.
  virtual Status drain() = 0;

  /// Adds to `count` the operations that finished without error since the last call. Never waits.
  virtual Status count_finished(Queue queue, Index& count) = 0;

 protected:
  ~Device() = default;
};

class Backend {
 public:
  virtual Status count_devices(int& count) = 0;

  /// The device lasts as long as the back end. Opening an ordinal twice gives two devices, which
  /// different threads may open and call at once.
  virtual Status open(int ordinal, Arithmetic arithmetic, Device*& device) = 0;

  /// Any thread may ask at any time; it starts no GPU. A view that is only partly pinned is
  /// pageable.
  virtual Location locate(const View& operand) = 0;

 protected:
  ~Backend() = default;
};

/// A module's one export. The number changes with any type on this seam.
constexpr const char* backend_entry_name = "updraft_backend_12";
extern "C" [[gnu::visibility("default")]] Backend* updraft_backend_12();

}  // namespace updraft
