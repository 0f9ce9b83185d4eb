#include "core/lapack/polar_svd.hpp"

#include <cmath>

#include "core/lapack/kernels/kernels.hpp"

namespace updraft {
namespace {

using namespace kernels;
using Kind = SolverStep::Kind;

/// X becomes X (a I + b X^H X) (I + c X^H X)^-1. These weights lift singular values that lie
/// between `least` and 1 the furthest towards 1 (Nakatsukasa, Bai and Gygi, 2010).
struct HalleyWeights {
  explicit HalleyWeights(double least) {
    const double square = least * least;
    const double d = std::cbrt(4 * (1 - square) / (square * square));
    const double root = std::sqrt(1 + d);
    a = root + std::sqrt(8 - 4 * d + 8 * (2 - square) / (square * root)) / 2;
    b = (a - 1) * (a - 1) / 4;
    c = a + b - 1;
    next_least = std::min(1.0, least * (a + b * square) / (1 + c * square));
  }

  /// The same step is (b / c) X + this times X (I + c X^H X)^-1.
  double remainder() const { return a - b / c; }

  double a;
  double b;
  double c;
  double next_least;
};

/// Up to this c, I + c X^H X is so well conditioned that its Cholesky factor serves.
constexpr double most_weight_for_cholesky = 100;

// With [X; I / sqrt(c)] = [Q1; Q2] R, X (I + c X^H X)^-1 is Q1 Q2^H / sqrt(c).
void step_by_qr(Steps& steps, const HalleyWeights& weights, const View& x, const Qr& room) {
  const Index n = x.rows();
  const View top = room.stored.slice(0, {0, n});
  const View bottom = room.stored.slice(0, {n, n});
  const double root = std::sqrt(weights.c);
  steps.run(Blend{{x}, 0, top});
  steps.run(Identity{.data = bottom, .scale = 1 / root});
  steps.run(SolverStep{Kind::qr, room.stored, room.factors});
  steps.run(SolverStep{Kind::form_q, room.stored, room.factors});
  steps.product({top}, {bottom, steps.adjoint()}, x, weights.remainder() / root,
                weights.b / weights.c);
}

void step_by_cholesky(Steps& steps, const HalleyWeights& weights, const View& x, const View& room) {
  const Index n = x.rows();
  const TriangularFactor l{room.slice(0, {0, n})};
  const View y = room.slice(0, {n, n});
  steps.run(Identity{.data = l.stored, .scale = 1 / weights.remainder()});
  steps.product({x, steps.adjoint()}, {x}, l.stored, weights.c / weights.remainder(), 1);
  steps.run(SolverStep{Kind::cholesky, l.stored});
  steps.run(Blend{{x}, 0, y});
  steps.solve(l.adjoint(), y, Side::right);
  steps.solve(l, y, Side::right);
  steps.run(Blend{{y}, weights.b / weights.c, x});
}

/// W, except that it shortens the directions in which A is no more than rounding.
View polar_factor(Steps& steps, const View& a, const Qr& room) {
  const View squares = steps.squared_lengths(a);
  const View x = steps.room_for(a);
  steps.run(kernel_call<DivideByNorm>(by_columns(a), a, squares, x));
  for (double least = steps.epsilon() / 4; 1 - least > 2 * steps.epsilon();) {
    const HalleyWeights weights(least);
    if (weights.c > most_weight_for_cholesky) {
      step_by_qr(steps, weights, x, room);
    } else {
      step_by_cholesky(steps, weights, x, room.stored);
    }
    least = weights.next_least;
  }
  return x;
}

}  // namespace

Svd svd_by_polar_decomposition(Steps& steps, const View& a) {
  const Index n = a.rows();
  const Qr room{steps.room(2 * n, n), steps.list(a.precision, n)};
  const View w = polar_factor(steps, a, room);

  // H is the Hermitian part of W^H A.
  const View h = room.stored.slice(0, {0, n});
  const View spare = room.stored.slice(0, {n, n});
  steps.product({w, steps.adjoint()}, {a}, spare, 0.5);
  steps.run(Blend{{spare}, 0, h});
  steps.run(Blend{{spare, steps.adjoint()}, 1, h});
  const View ascending = steps.list(real_of(a.precision), n);
  steps.run(SolverStep{Kind::eigenvectors, h, ascending});
  const Svd svd{w, steps.room_for(ascending), a};
  steps.run(kernel_call<ListSingularValues>({}, ascending, svd.values));
  steps.run(kernel_call<Reverse>(by_columns(h), h, svd.v, false));

  // The Q of W V keeps its columns that have a length of 1, and completes them where A lacks rank.
  steps.product({w}, {svd.v}, spare);
  steps.run(SolverStep{Kind::qr, spare, room.factors});
  steps.run(Blend{{spare}, 0, svd.u});
  steps.run(SolverStep{Kind::form_q, svd.u, room.factors});
  steps.run(kernel_call<TakeSignsOfR>(by_columns(svd.u), svd.u, spare));
  return svd;
}

}  // namespace updraft
