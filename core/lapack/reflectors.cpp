#include "core/lapack/reflectors.hpp"

#include "core/lapack/kernels/kernels.hpp"

namespace updraft {
namespace {

using namespace kernels;

/// Products of this depth run at the GPU's full rate.
constexpr Index best_block = 256;

/// The blocks of some reflectors, which take turns in the same room.
class Blocks {
 public:
  Blocks(Steps& steps, const View& stored, Index reflectors, Index width)
      : steps_(steps),
        stored_(stored),
        reflectors_(reflectors),
        width_(std::min(width, reflectors)),
        vectors_(room(stored.rows(), width_)),
        gram_(room(width_, width_)),
        triangle_(room(width_, width_)) {}

  /// Calls `visit(the block's columns, V)`, where V starts at the row of its first column.
  template <class Visit>
  void for_each(bool ascends, Visit visit) const {
    const Index count = divide_up(reflectors_, width_);
    for (Index turn = 0; turn < count; ++turn) {
      const Index first = (ascends ? turn : count - 1 - turn) * width_;
      const Range columns{first, std::min(width_, reflectors_ - first)};
      const Range own{0, columns.count};
      const View v = vectors_.block({0, stored_.rows() - first}, own);
      steps_.run(Blend{{stored_.block({first, v.rows()}, columns)}, 0, v, lower_half});
      steps_.run(Identity{v.slice(0, own), upper_half});
      visit(columns, v);
    }
  }

  // With D the factors and S the part of V^H V above its diagonal, (I + D S) T = D.
  View triangle_of(const View& v, const View& factors) const {
    const Range own{0, v.columns()};
    const View gram = gram_.block(own, own);
    const View t = triangle_.block(own, own);
    steps_.product(adjoint_of(v), {v}, gram);
    steps_.run(kernel_call<StartBlockTriangle>(by_columns(t), gram, factors, t));
    steps_.solve({.stored = gram, .uplo = Uplo::upper, .unit = true}, t);
    return t;
  }

  template <class TriangleOf>
  void apply(Transpose transpose, const View& c, Side side, TriangleOf triangle_of) const {
    const bool is_left = side == Side::left;
    const int axis = is_left ? 0 : 1;
    const View widest = is_left ? room(width_, c.columns()) : room(c.rows(), width_);
    for_each(is_left == (transpose != Transpose::none), [&](Range columns, const View& v) {
      const TriangularFactor t{triangle_of(columns, v), Uplo::upper, transpose};
      const View part = c.slice(axis, {columns.begin, v.rows()});
      const View w = widest.slice(axis, {0, columns.count});
      const Factor adjoint = adjoint_of(v);
      is_left ? steps_.product(adjoint, {part}, w) : steps_.product({part}, {v}, w);
      steps_.multiply(t, w, side);
      is_left ? steps_.product({v}, {w}, part, -1, 1) : steps_.product({w}, adjoint, part, -1, 1);
    });
  }

 private:
  static Factor adjoint_of(const View& v) { return {v, reflection(is_complex(v.precision))}; }
  View room(Index rows, Index columns) const {
    return steps_.room(stored_.precision, rows, columns);
  }

  Steps& steps_;
  View stored_;
  Index reflectors_;
  Index width_;
  View vectors_;
  View gram_;
  View triangle_;
};

}  // namespace

void apply_q(Steps& steps, const Qr& qr, Transpose transpose, const View& c, Side side) {
  const Blocks blocks(steps, qr.stored, qr.count(), best_block);
  blocks.apply(transpose, c, side, [&](Range columns, const View& v) {
    return blocks.triangle_of(v, qr.factors.slice(0, columns));
  });
}

// The triangles of small blocks lie along the diagonal of that of a large one.
View block_triangles(Steps& steps, const Qr& qr, Index block) {
  const Blocks blocks(steps, qr.stored, qr.count(), round_up(best_block, block));
  const View triangles = steps.zeros(block, qr.count());
  blocks.for_each(true, [&](Range columns, const View& v) {
    const View t = blocks.triangle_of(v, qr.factors.slice(0, columns));
    for (Index first = 0; first < columns.count; first += block) {
      const Range own{first, std::min(block, columns.count - first)};
      steps.run(Blend{{t.block(own, own)},
                      0,
                      triangles.block({0, own.count}, {columns.begin + first, own.count})});
    }
  });
  return triangles;
}

void apply_blocks(Steps& steps, const View& stored, const View& triangles, Transpose transpose,
                  const View& c, Side side) {
  Blocks(steps, stored, triangles.columns(), triangles.rows())
      .apply(transpose, c, side, [&](Range columns, const View& /*v*/) {
        return triangles.block({0, columns.count}, columns);
      });
}

}  // namespace updraft
