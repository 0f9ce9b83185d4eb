// Symmetric and Hermitian indefinite systems: sytrf, sytrs, sysv and sytri, and hetrf and so on.
// A device works on the lower half. The factors of an upper one are those of the matrix with its
// rows and columns reversed.

#include "core/lapack/description.hpp"
#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/probes.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;
using namespace kernels;

/// A wider panel makes each column slower, and the product that follows it faster.
constexpr Index panel_width = 64;

bool is_hermitian(const Lapack& call) { return call.routine.stem().starts_with("he"); }

void take_factors(CallBuilder& in) {
  in.take_uplo();
  in.take_pivots(Pivoting::symmetric, in.given.n);
}

void read_sytrf(CallBuilder& in) {
  take_factors(in);
  in.call.overwrites_a = true;
}

void read_sytrs(CallBuilder& in) {
  take_factors(in);
  in.take_right_hand_sides();
  in.call.is_given_pivots = true;
}

void read_sysv(CallBuilder& in) {
  read_sytrf(in);
  in.take_right_hand_sides();
}

void read_sytri(CallBuilder& in) {
  read_sytrf(in);
  in.call.is_given_pivots = true;
}

WorkspaceLengths any_workspace(const LapackArguments& /*given*/) { return {1}; }

LapackCost cost_of_factorising(const Lapack& call) {
  return {.flops = cube_of(call) / 3 + 2 * substitution_flops(call),
          .gpu_flops = cube_of(call) + 2 * substitution_flops(call),
          .gpu_microseconds_a_column = 17,
          .openblas_nanoseconds_an_element = 12,
          .openblas_meeting_microseconds_a_column = 2};
}

// The CPU's sytrs and sytri have no blocked form.
LapackCost cost_of_sytrs(const Lapack& call) {
  LapackCost cost = cost_of_substitutions<2>(call);
  cost.level1_flops = cost.flops;
  cost.openblas_nanoseconds_an_element = 0.5;
  return cost;
}

LapackCost cost_of_sytri(const Lapack& call) {
  LapackCost cost = cost_of_triangles(2 * cube_of(call) / 3, 5 * cube_of(call) / 2);
  cost.level2_flops = cost.flops;
  cost.openblas_nanoseconds_an_element = 5;
  return cost;
}

/// P A P^T = L D L^T, or L^H.
class Ldl {
 public:
  /// From the factors as sytrf stores them in a lower half.
  Ldl(const Lapack& call, Steps& steps, const View& stored, const View& interchanges)
      : steps_(steps),
        hermitian_(is_hermitian(call)),
        stored_(stored),
        blocks_(steps.room(integer_precision, stored.rows(), 2)),
        origins_(steps.room_for(interchanges)),
        l_{.stored = steps.room_for(stored), .unit = true} {
    const Index tiles = divide_up(stored.rows(), UnpackFactor::tile);
    steps.run(kernel_call<ReadBlocks>({}, interchanges, blocks_));
    steps.run(kernel_call<UnpackFactor>({tiles * tiles}, stored, blocks_, l_.stored, origins_));
  }

  /// Given the probes X and A X. A matrix that is singular but for rounding is rejected.
  void verify(const View& x, const View& ax) const {
    const View ltx = times(steps_, {{l_.stored, mirror()}, lower_half, true}, permuted(x));
    const View dltx = steps_.room_for(x);
    apply_d(ltx, dltx, false);
    steps_.run(Compare{times(steps_, {{l_.stored}, lower_half, true}, dltx), permuted(ax),
                       tolerance_with_growth(stored_)});
    steps_.run(kernel_call<RequireSoundBlocks>(by_columns(stored_), stored_, blocks_, l_.stored,
                                               roundings_of_noise * steps_.epsilon()));
  }

  // B = P^T L^-T D^-1 L^-1 P B
  void solve(const View& sides) const {
    const View y = permuted(sides);
    steps_.solve(l_, y);
    apply_d(y, y, true);
    steps_.solve({l_.stored, Uplo::lower, mirror(), true}, y);
    steps_.run(kernel_call<PickRows>(by_columns(y), y, origins_, sides, true));
  }

  // With W = L^-1 P, it is W^T D^-1 W. It takes the place of the factors, and spoils L.
  View invert() const {
    const View inverse_of_l = steps_.inverse(l_);
    const View& w = l_.stored;
    steps_.run(kernel_call<PickColumns>(by_columns(w), inverse_of_l, origins_, w, true));
    apply_d(w, inverse_of_l, true);
    steps_.product({w, mirror()}, {inverse_of_l}, stored_);
    return stored_;
  }

 private:
  Transpose mirror() const { return reflection(hermitian_); }

  View permuted(const View& x) const {
    const View y = steps_.room_for(x);
    steps_.run(kernel_call<PickRows>(by_columns(x), x, origins_, y, false));
    return y;
  }

  void apply_d(const View& x, const View& y, bool inverts) const {
    steps_.run(
        kernel_call<ApplyBlocks>(by_columns(x), stored_, blocks_, x, y, hermitian_, inverts));
  }

  Steps& steps_;
  bool hermitian_;
  View stored_;
  View blocks_;
  View origins_;
  TriangularFactor l_;
};

/// Takes a matrix to the order in which a device works, and back.
View reordered(const Lapack& call, Steps& steps, const View& matrix) {
  if (call.uplo == Uplo::lower) return matrix;
  const View reversed = steps.room_for(matrix);
  steps.run(kernel_call<Reverse>(by_columns(matrix), matrix, reversed, true));
  return reversed;
}

View reordered_pivots(const Lapack& call, Steps& steps, const View& interchanges) {
  if (call.uplo == Uplo::lower) return interchanges;
  const View reversed = steps.room_for(interchanges);
  steps.run(kernel_call<ReversePivots>({}, interchanges, reversed));
  return reversed;
}

/// Of a matrix with both halves. Returns the pivots.
View factorise_in_panels(Steps& steps, const View& matrix, bool hermitian) {
  const Index order = matrix.rows();
  const Index depth = std::min(panel_width, order) + 1;
  const View panels = steps.room(order, 2 * depth + 2);
  const View l = panels.slice(1, {0, depth});
  const View w = panels.slice(1, {depth, depth + 2});
  const View interchanges = steps.list(integer_precision, order);
  const View notes = steps.room(Precision::d, divide_up(order, FactorisePanel::threads),
                                FactorisePanel::columns_of_notes);
  steps.run(Identity{.data = notes, .scale = 0});
  for (Index first = 0; first < order; first += panel_width) {
    const Index last = std::min(first + panel_width, order);
    const Grid grid{divide_up(order - first, FactorisePanel::threads),
                    FactorisePanel::rounds_a_column * (last - first)};
    steps.run(Identity{.data = panels, .scale = 0});
    steps.run(kernel_call<FactorisePanel>(grid, matrix, w, l, interchanges, notes, first, last,
                                          hermitian));
    const Range rest{last, order - last};
    if (rest.count > 0) {
      steps.product({l.slice(0, rest)}, {w.block(rest, {0, depth}), reflection(hermitian)},
                    matrix.block(rest, rest), -1, 1);
    }
  }
  return interchanges;
}

Ldl factorise(const Lapack& call, Steps& steps) {
  const bool hermitian = is_hermitian(call);
  const View given = steps.upload(call.a, {call.uplo});
  steps.run(Blend{{given, reflection(hermitian)}, 0, given, {opposite(call.uplo), hermitian}});
  steps.require_well_scaled(given);
  const View matrix = reordered(call, steps, given);
  const View x = probes(steps, matrix.rows());
  const View ax = times(steps, {{matrix}}, x);
  const View interchanges = factorise_in_panels(steps, matrix, hermitian);
  const Ldl ldl(call, steps, matrix, interchanges);
  ldl.verify(x, ax);
  if (matrix != given) steps.run(kernel_call<Reverse>(by_columns(matrix), matrix, given, true));
  steps.output_verified(given, call.a, {call.uplo, hermitian});
  steps.output_verified(reordered_pivots(call, steps, interchanges), call.pivots);
  return ldl;
}

/// A singular block of D makes what is solved with it not finite, so that the CPU reports it.
Ldl upload_factors(const Lapack& call, Steps& steps) {
  const View given = steps.upload(call.a, {call.uplo});
  steps.require_well_scaled(given, {call.uplo});
  return {call, steps, reordered(call, steps, given),
          reordered_pivots(call, steps, steps.upload(call.pivots))};
}

void solve_for_sides(const Lapack& call, Steps& steps, const Ldl& ldl) {
  const View x = reordered(call, steps, steps.upload(call.b));
  ldl.solve(x);
  steps.output(reordered(call, steps, x), call.b);
}

void write_sytrf(const Lapack& call, Steps& steps) { factorise(call, steps); }

void write_sytrs(const Lapack& call, Steps& steps) {
  solve_for_sides(call, steps, upload_factors(call, steps));
}

void write_sysv(const Lapack& call, Steps& steps) {
  solve_for_sides(call, steps, factorise(call, steps));
}

void write_sytri(const Lapack& call, Steps& steps) {
  steps.output(reordered(call, steps, upload_factors(call, steps).invert()), call.a,
               {call.uplo, is_hermitian(call)});
}

constexpr LapackDescription::Parameters for_sytrf{uplo, n, a, lda, pivots, work, lwork, info};
constexpr LapackDescription::Parameters for_sytrs{uplo, n, nrhs, a, lda, pivots, b, ldb, info};
constexpr LapackDescription::Parameters for_sysv{uplo, n,   nrhs, a,     lda, pivots,
                                                 b,    ldb, work, lwork, info};
constexpr LapackDescription::Parameters for_sytri{uplo, n, a, lda, pivots, work, info};

constexpr LapackDescription factorising{for_sytrf,           read_sytrf,  any_workspace,
                                        cost_of_factorising, write_sytrf, one_method};
constexpr LapackDescription substituting{for_sytrs,     read_sytrs,  no_workspace,
                                         cost_of_sytrs, write_sytrs, one_method};
constexpr LapackDescription solving{for_sysv,   read_sysv, any_workspace, cost_of_factorising,
                                    write_sysv, one_method};
constexpr LapackDescription inverting{for_sytri,     read_sytri,  no_workspace,
                                      cost_of_sytri, write_sytri, one_method};

}  // namespace

constinit const LapackDescription sytrf = factorising;
constinit const LapackDescription hetrf = factorising;
constinit const LapackDescription sytrs = substituting;
constinit const LapackDescription hetrs = substituting;
constinit const LapackDescription sysv = solving;
constinit const LapackDescription hesv = solving;
constinit const LapackDescription sytri = inverting;
constinit const LapackDescription hetri = inverting;

}  // namespace updraft::lapack
