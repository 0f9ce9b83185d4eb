#pragma once

#include <array>

#include "gpu_backend/cuda_status.hpp"

namespace updraft {

/// cuFFT on one stream, with the plans for the shapes used most recently.
class FftPlans {
 public:
  void attach(cudaStream_t stream) { stream_ = stream; }

  /// May drop an old plan, so the stream must be idle.
  Status prepare(const Fft& fft, Index& workspace_bytes);
  Status run(const Fft& fft, Address workspace);

 private:
  struct Shape {
    Precision precision = Precision::z;
    int rank = 0;
    std::array<long long, Fft::max_rank> extents{};  // Slowest first.
    long long batch = 0;

    Shape() = default;
    explicit Shape(const Fft& fft);
    bool operator==(const Shape&) const = default;
  };

  struct Plan {
    Shape shape;
    Status status{Status::Code::unsupported};  // A refusal is kept too: asking again is slow.
    cufftHandle handle = 0;
    std::size_t workspace_bytes = 0;
    Index last_use = 0;
  };

  Plan& plan_for(const Fft& fft);
  Status make(Plan& plan) const;

  cudaStream_t stream_ = nullptr;
  std::array<Plan, 32> plans_;
  Index uses_ = 0;
};

}  // namespace updraft
