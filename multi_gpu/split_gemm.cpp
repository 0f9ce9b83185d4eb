// Each device takes a region of C and works through it a block at a time, in two phases along k.
//
// Slabs: the leading part of k arrives as whole-height, whole-width slabs through a small ring.
// Each updates the entire block, so the GPU is busy at once and any k fits.
//
// Border: the last part of k arrives as row panels of A and column panels of B in turn. Each
// completes one strip on the border of a growing corner of C, which goes home while the next
// panels arrive.
//
// C is never uploaded: the device forms alpha A B, and the download adds beta C.

#include <algorithm>

#include "multi_gpu/split.hpp"

namespace updraft {
namespace {

constexpr Index slabs_in_ring = 3;
/// Sizes that are multiples of this fill the GPU's own tiles.
constexpr Index kernel_tile = 128;
/// Larger blocks would hold more memory and gain nothing: this one already hides its transfers.
constexpr Index max_block_elements = Index{1} << 28;
/// A GPU multiplies about this deep in the time the link takes over one byte of each element of C.
constexpr Index depth_hiding_a_byte = 768;
/// Slabs start thin so that the GPU starts early, and thicken until it runs at its full rate.
constexpr Index first_slab_depth = 256;
constexpr Index full_speed_depth = 2048;
constexpr Index least_slab_bytes = 32 * mebibyte;

struct Blocking {
  Index rows = 0;
  Index columns = 0;
  Index border_depth = 0;
  Index slab_depth = 0;  ///< The largest; zero if the border phase takes all of k.
};

/// Long columns start on cache lines, for the kernels. Short ones stay dense, for the link.
Index device_ld(Index rows, Precision precision) {
  const Index size = element_bytes(precision);
  return rows * size < 2 * kibibyte ? rows : round_up(rows, 128 / size);
}

View allocate_matrix(Program& program, Precision precision, Index rows, Index columns) {
  const Index ld = device_ld(rows, precision);
  const Address address = program.allocate(ld * columns * element_bytes(precision));
  return View::matrix(address, precision, rows, columns, ld);
}

/// Room for a `rows` by `columns` part of a factor, stored the way the host stores it.
Factor allocate_factor(Program& program, const Factor& like, Index rows, Index columns) {
  if (like.transpose != Transpose::none) std::swap(rows, columns);
  return {allocate_matrix(program, like.stored.precision, rows, columns), like.transpose};
}

struct Buffers {
  struct Pair {
    Factor a;
    Factor b;
  };

  View c;
  Pair border;
  std::array<Pair, slabs_in_ring> slabs;

  Buffers(Program& program, const Gemm& gemm, const Blocking& blocking)
      : c(allocate_matrix(program, gemm.c.precision, blocking.rows, blocking.columns)) {
    const auto allocate_pair = [&](Index depth) {
      return Pair{allocate_factor(program, gemm.a, blocking.rows, depth),
                  allocate_factor(program, gemm.b, depth, blocking.columns)};
    };
    border = allocate_pair(blocking.border_depth);
    for (Pair& slab : slabs) slab = allocate_pair(blocking.slab_depth);
  }
};

Index footprint(const Gemm& gemm, const Blocking& blocking) {
  Program trial;
  const Buffers buffers(trial, gemm, blocking);
  return trial.device_bytes();
}

/// The depths for a block that may hold about `depth_limit` of k at a time.
Blocking with_depths(const Gemm& gemm, Index rows, Index columns, Index depth_limit) {
  const Index k = gemm.k();
  const Precision precision = gemm.c.precision;
  // The border phase must last long enough to hide C's download, behind either its uploads or its
  // arithmetic. It need not be deeper: slabs are faster to copy and to multiply.
  const Index hidden_by_uploads = 2 * rows * columns / (rows + columns);
  const Index hidden_by_arithmetic =
      depth_hiding_a_byte * element_bytes(precision) / (is_complex(precision) ? 4 : 1);
  const Index border = round_up(std::min(hidden_by_uploads, hidden_by_arithmetic), 4 * kernel_tile);
  if (k <= std::min(border + border / 4, depth_limit)) return {rows, columns, k, 0};

  const Index border_depth = std::clamp<Index>(depth_limit / 2, 1, std::min(border, k - 1));
  const Index useful_slab =
      std::max(full_speed_depth, least_slab_bytes / ((rows + columns) * element_bytes(precision)));
  const Index slab_room = std::max<Index>(1, (depth_limit - border_depth) / slabs_in_ring);
  return {rows, columns, border_depth, std::min({useful_slab, slab_room, k - border_depth})};
}

/// The largest blocks that fit, since every further block of C means sending A or B again.
std::optional<Blocking> choose_blocking(const Gemm& gemm, Index capacity) {
  for (Grid blocks;;) {
    const Index rows = divide_up(gemm.m(), blocks.rows);
    const Index columns = divide_up(gemm.n(), blocks.columns);
    if (rows * columns <= max_block_elements) {
      const Index least_depth = std::min(gemm.k(), std::max<Index>(1, std::min(rows, columns) / 4));
      for (Index limit = 4 * gemm.k(); limit >= least_depth; limit /= 2) {
        const Blocking blocking = with_depths(gemm, rows, columns, limit);
        if (footprint(gemm, blocking) <= capacity) return blocking;
      }
    }
    if (rows * columns == 1 || blocks.rows * blocks.columns > max_steps) return std::nullopt;
    Index& cuts = rows > columns ? blocks.rows : blocks.columns;
    cuts += 1 + cuts / 8;
  }
}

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

class GemmWriter {
 public:
  GemmWriter(Program& program, const Gemm& region, const Blocking& blocking)
      : program_(program), blocking_(blocking), buffers_(program, region, blocking) {}

  /// False if the program grew too long.
  bool write_block(const Gemm& block) {
    const Index border_begin = block.k() - blocking_.border_depth;
    Index depth = std::max(first_slab_depth, blocking_.slab_depth / 8);
    for (Index begin = 0; begin < border_begin && has_room();) {
      const Range slab{begin, std::min({depth, blocking_.slab_depth, border_begin - begin})};
      write_slab(block, slab);
      begin = slab.end();
      depth = round_up(slab.count + slab.count / 4, kernel_tile);
    }
    write_border(block, {border_begin, blocking_.border_depth});
    return has_room();
  }

 private:
  bool has_room() const { return std::ssize(program_.steps()) <= max_steps; }

  /// The block's product over `depth`, with its factors in `pair`.
  Gemm on_device(const Gemm& block, const Buffers::Pair& pair, Range depth) const {
    const Range rows{0, block.m()};
    const Range columns{0, block.n()};
    const Range held{0, depth.count};
    return {block.alpha, pair.a.block(rows, held), pair.b.block(held, columns),
            depth.begin == 0 ? 0.0 : 1.0, buffers_.c.slice(0, rows).slice(1, columns)};
  }

  void upload_rows(const Gemm& block, const Gemm& product, Range rows, Range depth) {
    program_.upload(block.a.block(rows, depth).stored,
                    product.a.block(rows, {0, depth.count}).stored);
  }

  void upload_columns(const Gemm& block, const Gemm& product, Range columns, Range depth) {
    program_.upload(block.b.block(depth, columns).stored,
                    product.b.block({0, depth.count}, columns).stored);
  }

  void write_slab(const Gemm& block, Range depth) {
    const Gemm product = on_device(block, buffers_.slabs[slabs_written_++ % slabs_in_ring], depth);
    upload_rows(block, product, {0, block.m()}, depth);
    upload_columns(block, product, {0, block.n()}, depth);
    program_.compute(product);
  }

  void write_border(const Gemm& block, Range depth) {
    const Gemm product = on_device(block, buffers_.border, depth);
    const Index height = row_panels.width(block.m(), block.c.precision);
    const Index width = column_panels.width(block.n(), block.c.precision);
    // Rows run ahead, so that the last strips, which nothing overlaps, are thin and copy fast.
    const auto rows_are_due = [&](Index m, Index n) {
      return m < block.m() && 7 * m * block.n() <= 10 * n * block.m();
    };
    for (Index m = 0, n = 0; m < block.m() || n < block.n();) {
      Range rows{0, m};
      Range columns{0, n};
      if (rows_are_due(m, n)) {
        rows = {m, std::min(height, block.m() - m)};
        upload_rows(block, product, rows, depth);
        m = rows.end();
      } else {
        columns = {n, std::min(width, block.n() - n)};
        upload_columns(block, product, columns, depth);
        n = columns.end();
      }
      if (n == 0) continue;
      const Gemm strip = product.block(rows, columns);
      program_.compute(strip);
      program_.download(strip.c, block.block(rows, columns).c, block.beta);
    }
  }

  Program& program_;
  Blocking blocking_;
  Buffers buffers_;
  Index slabs_written_ = 0;
};

bool write_region(Program& program, const Gemm& region, Index capacity) {
  if (region.c.elements() == 0) return true;
  const auto blocking = choose_blocking(region, capacity);
  if (!blocking) return false;
  GemmWriter writer(program, region, *blocking);
  for (Index j = 0; j < region.n(); j += blocking->columns) {
    for (Index i = 0; i < region.m(); i += blocking->rows) {
      const Range rows{i, std::min(blocking->rows, region.m() - i)};
      const Range columns{j, std::min(blocking->columns, region.n() - j)};
      if (!writer.write_block(region.block(rows, columns))) return false;
    }
  }
  return true;
}

}  // namespace

Grid device_grid(const Gemm& gemm, Index devices) {
  const auto traffic = [&](Grid grid) { return gemm.m() * grid.columns + gemm.n() * grid.rows; };
  Grid best{1, devices};
  for (Index rows = 2; rows <= devices; ++rows) {
    const Grid grid{rows, devices / rows};
    if (devices % rows == 0 && traffic(grid) < traffic(best)) best = grid;
  }
  return best;
}

std::optional<Schedule> split(const Gemm& gemm, std::span<const Index> capacities) {
  Schedule schedule(capacities.size());
  const Grid grid = device_grid(gemm, std::ssize(capacities));
  for (Index device = 0; device < std::ssize(capacities); ++device) {
    const Gemm region = gemm.block(even_share(gemm.m(), grid.rows, device % grid.rows),
                                   even_share(gemm.n(), grid.columns, device / grid.rows));
    if (!write_region(schedule[device], region, capacities[device])) return std::nullopt;
  }
  return schedule;
}

}  // namespace updraft
