#include "multi_gpu/product_writer.hpp"

#include <algorithm>

namespace updraft {
namespace {

constexpr int border_buffer = slabs_in_ring;
/// Slabs start thin so that the GPU starts early, and thicken until it runs at its full rate.
constexpr Index first_slab_depth = 256;

/// Narrow panels overlap better, but short runs are slow to copy and small strips to multiply.
struct Panels {
  Index most;
  Index narrowest_bytes;

  Index width(Index extent, Precision precision) const {
    const Index count =
        std::clamp<Index>(extent * element_bytes(precision) / narrowest_bytes, 1, most);
    return round_up(divide_up(extent, count), kernel_tile);
  }
};

constexpr Panels row_panels{8, 4 * kibibyte};
constexpr Panels column_panels{16, 2 * kibibyte};
constexpr Panels triangle_panels{8, 2 * kibibyte};
/// The squares on the diagonal are worked out whole, so wider strips would waste more than they
/// gain.
constexpr Index widest_triangle_strip = 1024;

/// Strips of whole columns that cover a triangle, from the shortest. Each needs one more panel of
/// the factors than those before it.
std::vector<Block> staircase(const Product& square) {
  const Index n = square.n();
  const Index width = std::min(triangle_panels.width(n, square.c.precision), widest_triangle_strip);
  std::vector<Block> strips;
  for (Index begin = 0; begin < n; begin += width) {
    const Range columns{begin, std::min(width, n - begin)};
    strips.push_back({square.written.rows_in(columns, n), columns});
  }
  if (square.written.half == Half::lower) std::ranges::reverse(strips);
  return strips;
}

std::array<Index, FactorFeed::buffers> buffer_depths(const Blocking& blocking) {
  std::array<Index, FactorFeed::buffers> depths{};
  depths.fill(blocking.slab_depth);
  depths[border_buffer] = blocking.border_depth;
  return depths;
}

}  // namespace

ProductWriter::ProductWriter(Program& program, const Product& region, const Blocking& blocking)
    : program_(program),
      blocking_(blocking),
      on_diagonal_(region.written.cuts(region.m(), region.n())),
      c_(program.allocate_like({region.c}, blocking.rows, blocking.columns).stored),
      a_(program, region.a, 0, blocking.rows, buffer_depths(blocking),
         blocking.symmetric_resident && region.a.is_symmetric()) {
  const bool b_is_a_transposed =
      region.a.stored == region.b.stored && region.a.stored_axis(0) == region.b.stored_axis(1);
  if (on_diagonal_ && b_is_a_transposed) return;
  b_.emplace(program, region.b, 1, blocking.columns, buffer_depths(blocking),
             blocking.symmetric_resident && region.b.is_symmetric());
}

// On the diagonal, both terms of a product that adds its transpose use the same panels.
void ProductWriter::write_block(const Product& block) {
  if (on_diagonal_) return write_sum(block, false, &block);
  int term = 0;
  block.for_each_term([&](const Product& sum) {
    const bool is_last = term > 0 || !block.adds_transpose;
    write_sum(sum, term++ > 0, is_last ? &block : nullptr);
  });
}

/// `completed` is the block that this sum makes final, if any.
void ProductWriter::write_sum(const Product& sum, bool adds_to_earlier, const Product* completed) {
  const Block whole{{0, sum.m()}, {0, sum.n()}};
  const std::vector<Block> strips = on_diagonal_ ? staircase(sum) : std::vector{whole};
  const Index border_begin = sum.k() - blocking_.border_depth;
  Index depth = std::max(first_slab_depth, blocking_.slab_depth / 8);
  for (Index begin = 0; begin < border_begin && !program_.is_too_long();) {
    const Range slab{begin, std::min({depth, blocking_.slab_depth, border_begin - begin})};
    const Product held = open_layer(sum, slab, next_slab_, adds_to_earlier);
    next_slab_ = (next_slab_ + 1) % slabs_in_ring;
    send(whole.rows, whole.columns);
    for (const Block& strip : strips) write_strip(held, strip, nullptr);
    begin = slab.end();
    depth = round_up(slab.count + slab.count / 4, kernel_tile);
  }

  const Product held =
      open_layer(sum, {border_begin, blocking_.border_depth}, border_buffer, adds_to_earlier);
  if (!on_diagonal_) return write_rectangle_border(held, completed);
  for (const Block& strip : strips) {
    send(strip.columns, strip.columns);
    write_strip(held, strip, completed);
  }
}

/// The share of the sum that lies in `depth`, as it will be on the device.
Product ProductWriter::open_layer(const Product& sum, Range depth, int buffer,
                                  bool adds_to_earlier) {
  Product held = sum.layer(depth);
  held.a = a_.open(held.a, buffer);
  held.b = b_ ? b_->open(held.b, buffer) : Factor{held.a.stored, held.b.transpose};
  held.beta = depth.begin > 0 || adds_to_earlier ? 1 : 0;
  held.c = c_.block({0, sum.m()}, {0, sum.n()});
  return held;
}

void ProductWriter::send(Range rows, Range columns) {
  if (rows.count > 0) a_.send(rows);
  if (columns.count > 0 && b_) b_->send(columns);
}

void ProductWriter::write_rectangle_border(const Product& held, const Product* completed) {
  const Index height = row_panels.width(held.m(), held.c.precision);
  const Index width = column_panels.width(held.n(), held.c.precision);
  // Rows run ahead, so that the last strips, which nothing overlaps, are thin and copy fast.
  const auto rows_are_due = [&](Index m, Index n) {
    return m < held.m() && 7 * m * held.n() <= 10 * n * held.m();
  };
  for (Index m = 0, n = 0; m < held.m() || n < held.n();) {
    Block strip{{0, m}, {0, n}};
    if (rows_are_due(m, n)) {
      strip.rows = {m, std::min(height, held.m() - m)};
      send(strip.rows, {});
      m = strip.rows.end();
    } else {
      strip.columns = {n, std::min(width, held.n() - n)};
      send({}, strip.columns);
      n = strip.columns.end();
    }
    if (n > 0) write_strip(held, strip, completed);
  }
}

void ProductWriter::write_strip(const Product& held, const Block& strip, const Product* completed) {
  held.block(strip).for_each_term([&](const Product& term) { program_.compute(term); });
  if (completed == nullptr) return;
  const auto download = [&](Range rows, Triangle part) {
    program_.download(held.c.block(rows, strip.columns), completed->c.block(rows, strip.columns),
                      {completed->beta, part});
  };
  Range rest = strip.rows;
  if (on_diagonal_) {
    download(strip.columns, completed->written);
    rest.count -= strip.columns.count;
    if (completed->written.half == Half::lower) rest.begin = strip.columns.end();
  }
  download(rest, {});
}

}  // namespace updraft
