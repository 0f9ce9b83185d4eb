#pragma once

// The seam between the library and a back-end module. Each side has its own hidden C++ runtime, so
// only plain data crosses: no exception, no container, and no memory for the other side to free.

#include <array>

#include "core/op.hpp"

namespace updraft {

constexpr int max_devices = 8;

struct [[nodiscard]] Status {
  enum class Code : std::uint8_t {
    ok,
    no_device,      ///< The machine has no GPU or no driver, which is not an error.
    out_of_memory,  ///< The device still works.
    unsupported,    ///< The device still works, but cannot run this op.
    failed,         ///< The device must not be used again.
  };

  Code code = Code::ok;
  const char* action = "";  ///< Both texts last as long as the process.
  const char* reason = "";

  bool ok() const { return code == Code::ok; }
};

/// Peak arithmetic rates, in operations a second.
struct FlopRates {
  double single_precision = 0;
  double double_precision = 0;
};

struct DeviceInfo {
  std::array<char, 64> name{};
  Index free_bytes = 0;  ///< When the device was opened.
  FlopRates rates;
};

enum class Queue : std::uint8_t { upload, compute, download };

/// One GPU: a block of memory and three queues. Each queue runs its operations in order, and
/// nothing orders one queue against another. Any thread may call, but only one at a time.
class Device {
 public:
  /// The most operations a queue may hold that `count_finished` has not yet counted.
  static constexpr Index queue_depth = 64;

  virtual DeviceInfo info() const = 0;

  /// Lets every device of this back end copy to and from the host memory.
  virtual Status pin(void* memory, Index bytes) = 0;
  virtual Status unpin(void* memory) = 0;

  /// Replaces the block of memory; the old one is gone even on failure. The queues must be idle.
  virtual Status reserve(Index bytes, Address& base) = 0;

  /// Gets ready for ops of this shape, wherever they lie, and says what workspace they need.
  virtual Status prepare(const Op& op, Index& workspace_bytes) = 0;

  /// The pinned side of a copy is dense. The device side is dense or a matrix.
  virtual Status upload(const void* pinned, const View& to) = 0;
  virtual Status download(const View& from, void* pinned) = 0;

  /// Queues a prepared op. An FFT is dense and in place.
  virtual Status compute(const Op& op, Address workspace) = 0;

  /// Adds to `count` the operations that finished without error since the last call. Never waits.
  virtual Status count_finished(Queue queue, Index& count) = 0;

 protected:
  ~Device() = default;
};

class Backend {
 public:
  virtual Status count_devices(int& count) = 0;

  /// The device lasts as long as the back end. Opening an ordinal twice gives two devices.
  virtual Status open(int ordinal, Device*& device) = 0;

 protected:
  ~Backend() = default;
};

/// A module's one export. The number changes with any type on this seam.
constexpr const char* backend_entry_name = "updraft_backend_1";
extern "C" [[gnu::visibility("default")]] Backend* updraft_backend_1();

}  // namespace updraft
