// Each device takes a region of C, or whole products of a batch, and works through it in the
// largest blocks that fit its memory.

#include <algorithm>
#include <cmath>

#include "multi_gpu/product_writer.hpp"
#include "multi_gpu/split.hpp"

namespace updraft {
namespace {

/// Larger blocks would hold more memory and gain nothing: this one already hides its transfers.
constexpr Index max_block_elements = Index{1} << 28;
/// A GPU multiplies about this deep in the time the link takes over one byte of each element of C.
constexpr Index depth_hiding_a_byte = 768;
constexpr Index full_speed_depth = 2048;
constexpr Index least_slab_bytes = 32 * mebibyte;
/// Regions take turns in this many times their own memory, so that one arrives while another
/// leaves.
constexpr Index regions_in_flight = 4;
constexpr Index least_bytes_in_flight = 128 * mebibyte;

Index footprint(const Product& region, const Blocking& blocking) {
  Program trial;
  const ProductWriter writer(trial, region, blocking);
  return trial.device_bytes();
}

/// The depths for a block that may hold about `depth_limit` of k at a time.
Blocking with_depths(const Product& region, Index rows, Index columns, Index depth_limit) {
  const Index k = region.k();
  const Precision precision = region.c.precision;
  // The border phase must last long enough to hide C's download, behind either its uploads or its
  // arithmetic. It need not be deeper: slabs are faster to copy and to multiply.
  const Index hidden_by_uploads = 2 * rows * columns / (rows + columns);
  const Index hidden_by_arithmetic =
      depth_hiding_a_byte * element_bytes(precision) / (is_complex(precision) ? 4 : 1);
  const Index terms = region.adds_transpose ? 2 : 1;
  const Index border = round_up(divide_up(std::min(hidden_by_uploads, hidden_by_arithmetic), terms),
                                4 * kernel_tile);
  if (k <= std::min(border + border / 4, depth_limit)) return {rows, columns, k, 0};

  const Index border_depth = std::clamp<Index>(depth_limit / 2, 1, std::min(border, k - 1));
  const Index useful_slab =
      std::max(full_speed_depth, least_slab_bytes / ((rows + columns) * element_bytes(precision)));
  const Index slab_room = std::max<Index>(1, (depth_limit - border_depth) / slabs_in_ring);
  return {rows, columns, border_depth, std::min({useful_slab, slab_room, k - border_depth})};
}

/// Whether the region reads all of a symmetric factor that takes no more than half of the memory.
bool keeps_symmetric_factor(const Product& region, Index capacity) {
  const Factor& factor = region.a.is_symmetric() ? region.a : region.b;
  return factor.is_symmetric() && factor.extent(0) == factor.extent(1) &&
         factor.stored.bytes() <= capacity / 2;
}

/// The deepest blocking with blocks of this size that fits.
std::optional<Blocking> fit(const Product& region, Index rows, Index columns, Index capacity) {
  if (rows * columns > max_block_elements) return std::nullopt;
  const Index k = std::max<Index>(1, region.k());
  const Index least_depth = std::clamp<Index>(std::min(rows, columns) / 4, 1, k);
  for (Index limit = 4 * k; limit >= least_depth; limit /= 2) {
    Blocking blocking = with_depths(region, rows, columns, limit);
    blocking.symmetric_resident = keeps_symmetric_factor(region, capacity);
    if (footprint(region, blocking) <= capacity) return blocking;
  }
  return std::nullopt;
}

/// The largest blocks that fit, since every further block of C means sending A or B again.
std::optional<Blocking> choose_blocking(const Product& region, Index capacity) {
  for (Grid blocks;;) {
    const Index rows = divide_up(region.m(), blocks.rows);
    const Index columns = divide_up(region.n(), blocks.columns);
    if (const auto blocking = fit(region, rows, columns, capacity)) return blocking;
    if (rows * columns == 1 || blocks.rows * blocks.columns > max_steps) return std::nullopt;
    Index& cuts = rows > columns ? blocks.rows : blocks.columns;
    cuts += 1 + cuts / 8;
  }
}

/// One device's program. Each function returns false if its region cannot be made to fit.
struct Regions {
  Program& program;
  Index capacity;

  bool write_blocks(const Product& region, const Blocking& blocking) const {
    const Index bytes = footprint(region, blocking);
    program.make_room(
        bytes, std::min(capacity, std::max(regions_in_flight * bytes, least_bytes_in_flight)));
    ProductWriter writer(program, region, blocking);
    for (Index j = 0; j < region.n(); j += blocking.columns) {
      for (Index i = 0; i < region.m(); i += blocking.rows) {
        writer.write_block(region.block({i, std::min(blocking.rows, region.m() - i)},
                                        {j, std::min(blocking.columns, region.n() - j)}));
        if (program.is_too_long()) return false;
      }
    }
    return true;
  }

  bool write_rectangle(const Product& region) const {
    if (region.c.elements() == 0) return true;
    const auto blocking = choose_blocking(region, capacity);
    return blocking && write_blocks(region, *blocking);
  }

  /// What is written of these columns of a square: a triangle, and the rectangle above or below it.
  bool write_band(const Product& square, Range columns) const {  // NOLINT(misc-no-recursion)
    const Range beside = square.written.half == Half::lower
                             ? Range{columns.end(), square.n() - columns.end()}
                             : Range{0, columns.begin};
    return write_rectangle(square.block(beside, columns)) &&
           write_triangle(square.block(columns, columns));
  }

  bool write_triangle(const Product& square) const {  // NOLINT(misc-no-recursion)
    const Index n = square.n();
    if (n == 0) return true;
    if (const auto blocking = fit(square, n, n, capacity)) return write_blocks(square, *blocking);
    return n > 1 && write_band(square, even_share(n, 2, 0)) &&
           write_band(square, even_share(n, 2, 1));
  }
};

/// The columns of a triangle that hold one of `shares` equal parts of its area.
Range equal_band(const Product& square, Index shares, Index index) {
  const auto edge = [&](Index before) {
    const double area = static_cast<double>(before) / static_cast<double>(shares);
    const double share =
        square.written.half == Half::upper ? std::sqrt(area) : 1 - std::sqrt(1 - area);
    return static_cast<Index>(std::llround(share * static_cast<double>(square.n())));
  };
  return {edge(index), edge(index + 1) - edge(index)};
}

}  // namespace

Grid device_grid(const Product& product, Index devices) {
  const auto traffic = [&](Grid grid) {
    return product.m() * grid.columns + product.n() * grid.rows;
  };
  Grid best{1, devices};
  for (Index rows = 2; rows <= devices; ++rows) {
    const Grid grid{rows, devices / rows};
    if (devices % rows == 0 && traffic(grid) < traffic(best)) best = grid;
  }
  return best;
}

std::optional<Schedule> split(const Product& product, std::span<const Index> capacities) {
  Schedule schedule(capacities.size());
  const Index devices = std::ssize(capacities);
  const Grid grid = device_grid(product, devices);
  for (Index device = 0; device < devices; ++device) {
    const Regions regions{schedule[device], capacities[device]};
    const bool fits = product.written.half != Half::both
                          ? regions.write_band(product, equal_band(product, devices, device))
                          : regions.write_rectangle(product.block(
                                even_share(product.m(), grid.rows, device % grid.rows),
                                even_share(product.n(), grid.columns, device / grid.rows)));
    if (!fits) return std::nullopt;
  }
  return schedule;
}

std::optional<Schedule> split(const Batch& batch, std::span<const Index> capacities) {
  Schedule schedule(capacities.size());
  std::vector<double> work(capacities.size());
  for (const Product& product : batch.products) {
    const auto device = std::ranges::min_element(work) - work.begin();
    work[device] += flops(product);
    if (!Regions{schedule[device], capacities[device]}.write_rectangle(product))
      return std::nullopt;
  }
  return schedule;
}

}  // namespace updraft
