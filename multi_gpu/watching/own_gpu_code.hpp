#pragma once

#include <string_view>
#include <vector>

#include "multi_gpu/watching/mappings.hpp"

namespace updraft {

/// Says that CUDA's driver was there before Updraft wanted it.
void note_that_program_loaded_driver();

/// Whether the program has loaded the driver, CUDA's runtime, kernels, or a compiler's runtime for
/// them.
bool has_own_cuda(const std::vector<Mapping>& mappings);

/// Whether it may thus give a kernel a pointer from malloc. NVIDIA's driver fails a kernel that
/// touches a watched mapping. Python packages that are known to copy their arrays do not count.
bool has_own_gpu_code(const std::vector<Mapping>& mappings);

/// Whether a library whose name starts so is loaded.
bool has_library(const std::vector<Mapping>& mappings, std::string_view name);

}  // namespace updraft
