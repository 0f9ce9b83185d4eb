#pragma once

#include "core/lapack/call.hpp"

namespace updraft {

/// What a call to LAPACK costs beside its customary count of operations.
struct LapackEffort {
  double bytes_up = 0;
  double bytes_down = 0;
  /// What the CPU's unblocked parts read, at the pace of memory rather than of arithmetic.
  double cpu_streamed_bytes = 0;
  double cpu_level1_seconds = 0;
  double openblas_serial_seconds = 0;
  /// What a full team of its threads loses by meeting after each panel.
  double openblas_meeting_seconds = 0;
  double gpu_flops = 0;
  /// A GPU works through the columns one after another, however little each has to do.
  double gpu_serial_seconds = 0;
};

LapackEffort effort_of(const Lapack& call);

}  // namespace updraft
