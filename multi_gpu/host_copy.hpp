#pragma once

// Copies between the caller's strided arrays and dense staging memory. Gaps are never touched.

#include "core/view.hpp"

namespace updraft {

void pack(const View& host, void* staged);

/// host = beta * host + staged. With beta zero, `host` is not read.
void unpack(const void* staged, const View& host, Scalar beta = 0);

}  // namespace updraft
