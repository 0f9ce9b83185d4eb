#pragma once

// A task is a range of a batch of transforms: uploaded, put in order, transformed, put in the order
// of the output, and downloaded.

#include "multi_gpu/plan/fft_decomposition.hpp"
#include "multi_gpu/plan/schedule.hpp"

namespace updraft {

/// Without gaps.
Index larger_array_bytes(const Fft& fft);

/// How many steps a task takes between putting its input in order and its output.
int transforming_steps(const Fft& fft);

/// The most that the data takes on a device, at any step of the transform.
Index buffer_bytes(const Fft& fft);

/// One or two.
Index buffers_needed(const Pass& task);

/// `spare` is touched only if the task needs two buffers.
void write_task(Program& program, const Pass& task, Address held, Address spare);

}  // namespace updraft
