#pragma once

#include <algorithm>
#include <array>

#include "core/fft.hpp"

namespace updraft {

/// What a device's plan for a transform depends on.
struct FftShape {
  Precision in = Precision::z;
  Precision out = Precision::z;
  int rank = 0;
  std::array<long long, Fft::max_rank> extents{};  ///< Slowest first.
  long long batch = 0;
  std::array<R2rKind, Fft::max_rank>
      kinds{};  ///< They choose the FFTs of a cosine or sine transform.

  FftShape() = default;
  explicit FftShape(const Fft& fft)
      : in(fft.packed_at(0, 0).in.view.precision),
        out(fft.packed_at(0, 0).out.view.precision),
        rank(fft.rank),
        batch(fft.batch()),
        kinds(fft.r2r.value_or(Fft::R2r{}).kinds) {
    for (int axis = 0; axis < rank; ++axis)
      extents[rank - 1 - axis] = fft.full_size().axes[axis].extent;
  }
  bool operator==(const FftShape&) const = default;
};

constexpr std::size_t most_cached_plans = 128;

/// A device's plans for the shapes used most recently. A `Plan` says in `bytes` what it holds on
/// the device, and gives that up in `destroy`.
template <class Plan>
class PlanCache {
 public:
  /// The plan for the shape. If there is none, `make()` takes the place of the one idle longest.
  template <class Make>
  Plan& use(const FftShape& shape, Make make) {
    auto* entry = std::ranges::find(entries_, shape, &Entry::shape);
    if (entry == entries_.end()) {
      entry = std::ranges::min_element(entries_, {}, &Entry::last_use);
      drop(*entry);
      *entry = {shape, make()};
    }
    entry->last_use = ++uses_;
    return entry->plan;
  }

  void forget(const FftShape& shape) {
    auto* entry = std::ranges::find(entries_, shape, &Entry::shape);
    if (entry != entries_.end()) drop(*entry);
  }

  /// Counts all plans as idle until they are next used.
  void set_aside() { idle_up_to_ = uses_; }

  Index idle_bytes() const {
    Index bytes = 0;
    for (const Entry& entry : entries_) bytes += holds_idle_memory(entry) ? entry.plan.bytes : 0;
    return bytes;
  }

  /// Drops idle plans, oldest first, until those left hold at most `bytes`.
  void trim(Index bytes) {
    const auto age = [&](const Entry& entry) {
      return holds_idle_memory(entry) ? uses_ - entry.last_use : -1;
    };
    while (idle_bytes() > bytes) drop(*std::ranges::max_element(entries_, {}, age));
  }

 private:
  struct Entry {
    FftShape shape;
    Plan plan;
    Index last_use = 0;  // Zero if vacant.
  };

  bool holds_idle_memory(const Entry& entry) const {
    return entry.last_use <= idle_up_to_ && entry.plan.bytes > 0;
  }

  static void drop(Entry& entry) {
    entry.plan.destroy();
    entry = {};
  }

  std::array<Entry, most_cached_plans> entries_{};
  Index uses_ = 0;
  Index idle_up_to_ = 0;
};

}  // namespace updraft
