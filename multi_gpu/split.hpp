#pragma once

// Splitting is pure: the same op and capacities always give the same schedule, and no operand is
// touched. A capacity is the bytes one device may use. No schedule comes back if the op does not
// fit.

#include <optional>
#include <span>

#include "multi_gpu/schedule.hpp"

namespace updraft {

/// A device so small that it needs more steps than this is of no use, and its schedule too large.
constexpr Index max_steps = Index{1} << 16;

std::optional<Schedule> split(const Gemm& gemm, std::span<const Index> capacities);
std::optional<Schedule> split(const Fft& fft, std::span<const Index> capacities);

inline std::optional<Schedule> split(const Op& op, std::span<const Index> capacities) {
  return std::visit([&](const auto& call) { return split(call, capacities); }, op);
}

struct Grid {
  Index rows = 1;
  Index columns = 1;
};

/// The arrangement of devices over C that sends them the least of A and B.
Grid device_grid(const Gemm& gemm, Index devices);

}  // namespace updraft
