// Each device takes some of B's vectors, a panel at a time. A panel is overwritten in stages: each
// takes a range of entries and the strip of A that leads to them, and goes home as the next runs.
//
// Results reach the program's memory in the order of `Triangular::ascends`, so after a failure what
// is there is still enough to finish from.

#include <algorithm>

#include "core/device.hpp"
#include "multi_gpu/split.hpp"

namespace updraft {
namespace {

constexpr Index strips_in_ring = 3;
constexpr Index panels_in_ring = 3;
constexpr Index stage_bytes = 4 * kibibyte;
constexpr Index max_panel_elements = Index{1} << 28;

struct Blocking {
  Index vectors = 0;  ///< In a panel.
  Index entries = 0;  ///< In a stage.
  bool keeps_a = false;
};

class TriangularWriter {
 public:
  TriangularWriter(Program& program, const Triangular& op, const Blocking& blocking)
      : program_(program), op_(op), blocking_(blocking) {
    for (Index begin = 0; begin < op.order(); begin += blocking.entries) {
      stages_.push_back({begin, std::min(blocking.entries, op.order() - begin)});
    }
    if (!op.ascends()) std::ranges::reverse(stages_);
    const Index strips = blocking.keeps_a ? std::ssize(stages_) : strips_in_ring;
    for (Index i = 0; i < strips; ++i) {
      strips_.push_back(allocate(blocking.keeps_a
                                     ? op.coupling(stages_[i], reach(stages_[i]))
                                     : op.coupling({0, blocking.entries}, {0, op.order()})));
    }
    const Index panels = std::min(panels_in_ring, divide_up(op.vectors(), blocking.vectors));
    for (Index i = 0; i < panels; ++i) {
      panels_.push_back(allocate({op.panel({0, blocking.vectors}).b}).stored);
    }
  }

  /// False if the program grew too long.
  bool write() {
    for (Index begin = 0; begin < op_.vectors() && !program_.is_too_long();
         begin += blocking_.vectors) {
      write_panel({begin, std::min(blocking_.vectors, op_.vectors() - begin)});
    }
    return !program_.is_too_long();
  }

 private:
  Factor allocate(const Factor& like) {
    return program_.allocate_like(like, like.extent(0), like.extent(1));
  }

  /// A stage's own entries and those that they depend on.
  Range reach(Range entries) const {
    const Range inputs = op_.inputs_of(entries);
    return {std::min(entries.begin, inputs.begin), entries.count + inputs.count};
  }

  void write_panel(Range vectors) {
    const Triangular host = op_.panel(vectors);
    Triangular held = host;
    held.b = panels_[vectors.begin / blocking_.vectors % panels_.size()].block(
        {0, host.b.rows()}, {0, host.b.columns()});
    if (!host.solves) program_.upload(host.b, held.b);
    const auto compute = [&](const auto& step) { program_.compute(step); };
    for (const Range entries : stages_) {
      // Only this stage's strip of the matrix that `held.a` describes is on the device.
      held.a = strips_[strips_used_++ % strips_.size()];
      held.a = held.coupling({-entries.begin, host.order()}, {-reach(entries).begin, host.order()});
      if (vectors.begin == 0 || !blocking_.keeps_a) {
        program_.upload(host.coupling(entries, reach(entries)).stored,
                        held.coupling(entries, reach(entries)).stored);
      }
      if (host.solves) program_.upload(host.entries_of_b(entries), held.entries_of_b(entries));
      held.for_each_step(entries, Device::triangular_order, compute);
      program_.download(held.entries_of_b(entries), host.entries_of_b(entries),
                        {.backwards = !host.ascends()});
    }
  }

  Program& program_;
  Triangular op_;
  Blocking blocking_;
  std::vector<Range> stages_;
  std::vector<Factor> strips_;
  std::vector<View> panels_;
  std::size_t strips_used_ = 0;
};

/// The widest panels that fit, since each needs all of A, with the widest stages that leave them
/// room.
std::optional<Blocking> choose_blocking(const Triangular& op, Index capacity) {
  const auto fits = [&](const Blocking& blocking) {
    Program trial;
    const TriangularWriter writer(trial, op, blocking);
    return trial.device_bytes() <= capacity;
  };
  const Index size = element_bytes(op.b.precision);
  const Index strip_room = capacity / (2 * strips_in_ring * op.order() * size);
  Index entries = std::min({stage_bytes / size, op.order(), strip_room});
  if (entries < op.order() && entries > kernel_tile) entries -= entries % kernel_tile;
  if (entries == 0) return std::nullopt;

  for (Index panels = divide_up(op.b.elements(), max_panel_elements); panels <= max_steps;
       panels += 1 + panels / 8) {
    const Index vectors = divide_up(op.vectors(), panels);
    if (panels > 1 && fits({vectors, entries, true})) return Blocking{vectors, entries, true};
    if (fits({vectors, entries, false})) return Blocking{vectors, entries, false};
    if (vectors == 1) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Schedule> split(const Triangular& op, std::span<const Index> capacities) {
  Schedule schedule(capacities.size());
  for (Index device = 0; device < std::ssize(capacities); ++device) {
    const Triangular share = op.panel(even_share(op.vectors(), std::ssize(capacities), device));
    if (share.vectors() == 0) continue;
    const auto blocking = choose_blocking(share, capacities[device]);
    if (!blocking || !TriangularWriter(schedule[device], share, *blocking).write()) {
      return std::nullopt;
    }
  }
  return schedule;
}

}  // namespace updraft
