#pragma once

#include "bench/case.hpp"
#include "core/r2r.hpp"

namespace updraft::bench {

/// Of every axis, if the case is a cosine or sine transform.
inline std::optional<R2rKind> r2r_kind_of(const Case& shape) {
  return R2rKind::named(shape.name.substr(0, shape.name.find(':')));
}

/// The seconds that FFTW's interface takes over a case, whose answer is spot-checked.
double time_transform(const Case& shape, bool measure);

}  // namespace updraft::bench
