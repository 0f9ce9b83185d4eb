#pragma once

// Tests tagged [device] run twice: on host devices, and with UPDRAFT_TEST_CUDA=1 on a real GPU.

#include <filesystem>

#include "core/device.hpp"

namespace updraft::test {

/// A file of the build, by its path from the build's top. The build may have been moved.
std::filesystem::path built(const std::filesystem::path& name);

bool testing_cuda();
bool has_gpu();

std::filesystem::path module_under_test();
Backend& backend_under_test();

}  // namespace updraft::test
