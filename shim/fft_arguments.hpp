#pragma once

// Turns the arguments of FFTW's complex planners, already accepted by FFTW, into an op. Nothing
// comes back for a transform that only FFTW can do. Overlap of the arrays is judged at each
// execution.

#include <optional>

#include "core/op.hpp"

namespace updraft {

/// The arguments that every complex planner takes.
struct DftArguments {
  Precision precision = Precision::z;
  const void* in = nullptr;
  const void* out = nullptr;
  int sign = 0;
  unsigned flags = 0;

  bool is_measured() const {
    constexpr unsigned fftw_estimate = 1U << 6;
    return (flags & fftw_estimate) == 0;
  }
};

/// One array's layout in the advanced interface.
struct Embedding {
  const int* extents = nullptr;  ///< Null for those of the transform.
  int stride = 1;
  int distance = 0;
};

/// One dimension in the guru interfaces; the layout of `fftw_iodim` and `fftw_iodim64`.
template <class Integer>
struct GuruAxis {
  Integer extent;
  Integer in_stride;
  Integer out_stride;
};

std::optional<Fft> describe(const DftArguments& call, int rank, const int* extents, int batch = 1,
                            Embedding in = {}, Embedding out = {});

template <class Integer>
std::optional<Fft> describe(const DftArguments& call, int rank, const GuruAxis<Integer>* axes,
                            int batch_rank, const GuruAxis<Integer>* batch_axes);

}  // namespace updraft
