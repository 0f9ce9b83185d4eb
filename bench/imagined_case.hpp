#pragma once

#include "bench/fft_workload.hpp"
#include "shim/imagined.hpp"

namespace updraft::bench {

inline Fft transform_of(const Case& shape) {
  require(!shape.has("in_place") && !shape.has("columns") && !shape.has("split"),
          "a transform that is dense and out of place");
  const std::vector<int> extents = shape.extents();
  const std::optional<R2rKind> kind = r2r_kind_of(shape);
  const Operation operation = kind                      ? Operation::r2r
                              : shape.has_real_input()  ? Operation::dft_r2c
                              : shape.has_real_output() ? Operation::dft_c2r
                                                        : Operation::dft;
  return imagined_fft(operation, {extents.rbegin(), extents.rend()}, shape.batch(), shape.precision,
                      kind.value_or(R2rKind{}));
}

/// The call that the workload would make, with no memory behind it.
inline Call call_of(const Case& shape) {
  if (shape.is_fft) return transform_of(shape);
  if (!shape.routine) fail("finding the routine");
  const Routine routine = *shape.routine;
  if (routine.is_lapack()) {
    const auto call = imagined_if_allowed(routine, shape.m(), shape.n(), shape.k());
    if (!call) fail("finding a call of that shape");
    return *call;
  }
  Call call = imagined(routine, shape.m(), shape.n(), shape.k());
  if (auto* product = std::get_if<Product>(&call)) product->beta = shape.beta();
  return call;
}

}  // namespace updraft::bench
