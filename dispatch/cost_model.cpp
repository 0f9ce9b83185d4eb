#include "dispatch/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "multi_gpu/split.hpp"

namespace updraft {
namespace {

// One CPU core, in double precision. Single precision is twice as fast.
constexpr double gemm_flop_rate = 50e9;
constexpr double fft_flop_rate = 12e9;
constexpr double memory_byte_rate = 10e9;

// Staging: one core, and one link in one direction.
constexpr double copy_byte_rate = 5e9;
constexpr double link_byte_rate = 40e9;
constexpr int most_copying_cores = 14;
constexpr double call_latency = 400e-6;

constexpr double share_of_peak_flops = 0.75;
constexpr double fft_plan_seconds = 0.15;
constexpr double pinning_byte_rate = 3e9;

double bytes_of(const View& view) { return static_cast<double>(view.bytes()); }

double width_factor(Precision precision) { return is_double(precision) ? 1 : 2; }

double host_copy_rate(const Machine& machine) {
  return copy_byte_rate * std::min(machine.cores, most_copying_cores);
}

/// Bytes weighted by how slow they are to copy: short runs waste cache lines and prefetches.
double copy_weight(const View& view) {
  if (view.is_dense()) return bytes_of(view);
  if (view.axes[0].stride != 1) return 10 * bytes_of(view);
  return (view.rows() * element_bytes(view.precision) < 256 ? 3 : 1) * bytes_of(view);
}

/// FFTW takes several times as long over a length with a large prime factor.
bool has_large_prime_factor(const Fft& fft) {
  Index rest = fft.points();
  for (Index factor = 2; factor < 50; ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  return rest > 1;
}

struct Traffic {
  double up = 0;
  double down = 0;
  bool overlapped = true;
};

Traffic traffic_of(const Op& op, int devices) {
  const double down = copy_weight(output(op));
  if (const auto* gemm = std::get_if<Gemm>(&op)) {
    const Grid grid = device_grid(*gemm, devices);
    return {copy_weight(gemm->a.stored) * static_cast<double>(grid.columns) +
                copy_weight(gemm->b.stored) * static_cast<double>(grid.rows),
            down};
  }
  const Fft& fft = std::get<Fft>(op);
  return {copy_weight(fft.in), down, fft.batch() >= Index{4} * devices};
}

}  // namespace

double cpu_seconds(const Gemm& gemm, int threads) {
  return flops(gemm) / (gemm_flop_rate * width_factor(gemm.c.precision) * threads);
}

double cpu_seconds(const Fft& fft, int threads, bool measured) {
  const Precision precision = fft.in.precision;
  const Index transform_bytes = fft.points() * element_bytes(precision);
  const bool fits_core_cache = transform_bytes <= mebibyte;
  const bool fits_shared_cache = transform_bytes <= 64 * mebibyte;
  const int passes = 1 + (fits_core_cache ? 0 : 1) + (fits_shared_cache ? 0 : 1);
  const double arithmetic = flops(fft) / (fft_flop_rate * width_factor(precision));
  const double memory = passes * (bytes_of(fft.in) + bytes_of(fft.out)) / memory_byte_rate;
  // A guessed plan strides through memory badly once the transform has left the caches.
  const double penalty = has_large_prime_factor(fft) || (!measured && !fits_shared_cache) ? 3 : 1;
  return penalty * (arithmetic + memory) / std::pow(threads, 0.9);
}

double gpu_seconds(const Op& op, const Machine& machine, int devices) {
  if (const auto* fft = std::get_if<Fft>(&op)) {
    devices = static_cast<int>(std::min<Index>(devices, fft->batch()));
  }
  const auto [up, down, overlapped] = traffic_of(op, devices);
  const double link = (overlapped ? std::max(up, down) : up + down) / (link_byte_rate * devices);
  const double staging = std::max(link, (up + down) / host_copy_rate(machine));
  const double peak =
      is_double(output(op).precision) ? machine.gpu.double_precision : machine.gpu.single_precision;
  const double arithmetic = flops(op) / (share_of_peak_flops * peak * devices);
  return call_latency * devices +
         (overlapped ? std::max(staging, arithmetic) : staging + arithmetic);
}

Index bytes_staged_in(double seconds, const Machine& machine, int devices) {
  const double rate = std::min(2 * link_byte_rate * devices, host_copy_rate(machine));
  return static_cast<Index>(std::min(seconds * rate, 0x1p62));
}

double first_use_seconds(const Op& op) {
  if (!std::holds_alternative<Fft>(op)) return 0;
  return fft_plan_seconds + (overwrites_input(op) ? bytes_of(output(op)) / pinning_byte_rate : 0);
}

}  // namespace updraft
