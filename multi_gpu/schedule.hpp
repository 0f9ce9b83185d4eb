#pragma once

#include <vector>

#include "core/op.hpp"

namespace updraft {

/// How many of a program's uploads, steps and downloads, each counted from the first.
struct Progress {
  Index uploads = 0;
  Index steps = 0;
  Index downloads = 0;

  bool has_reached(const Progress& other) const {
    return uploads >= other.uploads && steps >= other.steps && downloads >= other.downloads;
  }
};

struct Transfer {
  View host;
  View device;
  Scalar beta = 0;  ///< A download stores `beta * host + device`, and reads no host data if zero.
  Progress after;
};

struct Step {
  Op op;
  Progress after;
};

/// What one device does for one call. A splitter writes it as sequential code; the program works
/// out from the memory touched what each action must wait for, so that all the rest can overlap.
/// Device addresses are offsets from zero.
class Program {
 public:
  /// Sets aside device memory.
  Address allocate(Index bytes);

  void upload(const View& host, const View& device);
  void compute(const Op& op);
  /// Ends a task: `device` is final, and no other download of the call may write `host`.
  void download(const View& device, const View& host, Scalar beta = 0);

  const std::vector<Transfer>& uploads() const { return uploads_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Transfer>& downloads() const { return downloads_; }
  Index device_bytes() const { return device_bytes_; }
  Index bytes_up() const { return bytes_up_; }
  Index bytes_down() const { return bytes_down_; }

 private:
  std::vector<Transfer> uploads_;
  std::vector<Step> steps_;
  std::vector<Transfer> downloads_;
  Index device_bytes_ = 0;
  Index bytes_up_ = 0;
  Index bytes_down_ = 0;
};

/// One program for each device; some may be empty.
using Schedule = std::vector<Program>;

/// Allocations start on multiples of this, as fast kernels require.
constexpr Index device_alignment = 256;

}  // namespace updraft
