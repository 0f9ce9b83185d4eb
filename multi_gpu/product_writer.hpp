#pragma once

// A block of C is worked out in two phases along k.
//
// Slabs: the leading part of k arrives as whole-height, whole-width slabs through a small ring.
// Each updates the entire block, so the GPU is busy at once and any k fits.
//
// Border: the last part of k arrives as row panels of A and column panels of B in turn. Each
// completes one strip on the border of a growing corner of C, which goes home while the next
// panels arrive.
//
// C is never uploaded: the device forms alpha A B, and the download adds beta C.

#include <optional>

#include "multi_gpu/factor_feed.hpp"

namespace updraft {

constexpr int slabs_in_ring = FactorFeed::buffers - 1;

struct Blocking {
  Index rows = 0;
  Index columns = 0;
  Index border_depth = 0;
  Index slab_depth = 0;             ///< The largest; zero if the border phase takes all of k.
  bool symmetric_resident = false;  ///< See `FactorFeed`.
};

/// Writes the blocks of one region of a product into a program. Either the region is a square with
/// the diagonal of `written` as its own, and is one block, or all of it is written.
class ProductWriter {
 public:
  /// Allocates all the device memory that it will use.
  ProductWriter(Program& program, const Product& region, const Blocking& blocking);

  void write_block(const Product& block);

 private:
  void write_sum(const Product& sum, bool adds_to_earlier, const Product* completed);
  Product open_layer(const Product& sum, Range depth, int buffer, bool adds_to_earlier);
  void send(Range rows, Range columns);
  void write_rectangle_border(const Product& held, const Product* completed);
  void write_strip(const Product& held, const Block& strip, const Product* completed);

  Program& program_;
  Blocking blocking_;
  bool on_diagonal_;
  View c_;
  FactorFeed a_;
  std::optional<FactorFeed> b_;  // Empty if B is the transpose of A.
  int next_slab_ = 0;
};

}  // namespace updraft
