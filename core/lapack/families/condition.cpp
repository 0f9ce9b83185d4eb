// Condition estimates from factors: gecon, pocon and trcon. The list holds the reciprocal. The
// infinity norm of A is taken as the 1-norm of its adjoint.

#include <cmath>

#include "core/lapack/description.hpp"
#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/steps.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;
using namespace kernels;

/// A is their product.
using Factors = std::vector<TriangularFactor>;

void read_estimate(CallBuilder& in) {
  const Precision precision = in.given.routine.precision;
  if (in.choice(in.given.norm, "I1O") == 0) in.call.transpose = reflection(is_complex(precision));
  in.require(!(in.given.anorm < 0));
  if (!std::isnormal(in.given.anorm)) in.decline(Reason::degenerate);
  in.call.norm = in.given.anorm;
  in.call.applies_factors = true;
  in.take_list(real_of(precision), 1);
}

// LAPACK's own latdf calls it just so, and then reads the estimator's vector out of the workspace.
void read_gecon(CallBuilder& in) {
  constexpr Index most_order_in_latdf = 8;
  read_estimate(in);
  if (in.given.n <= most_order_in_latdf && in.given.norm == 'I' && in.given.anorm == 1)
    in.decline(Reason::degenerate);
}

void read_pocon(CallBuilder& in) {
  read_estimate(in);
  in.take_uplo();
}

void read_trcon(CallBuilder& in) {
  read_pocon(in);
  in.take_diag();
}

LapackCost cost_of_estimating(const Lapack& call) {
  const auto substitutions = static_cast<double>(triangles_in(call) * vectors_solved_for(call));
  const double flops = substitutions * static_cast<double>(call.a.elements());
  LapackCost cost = cost_of_triangles(flops / 2, flops);
  cost.gpu_microseconds_a_column = 0.13 * substitutions;
  return cost;
}

Factors adjoint_of(const Factors& factors) {
  Factors reversed(factors.rbegin(), factors.rend());
  for (TriangularFactor& factor : reversed) factor = factor.adjoint();
  return reversed;
}

/// Lower bounds on the 1-norm of the inverse, by Hager's method (1984) with Higham's last trial
/// (1988). LAPACK stops once it has converged. Further turns only find the same column again.
View bounds_on_inverse(Steps& steps, const Factors& factors) {
  const View x = steps.list(factors[0].stored.precision, factors[0].stored.rows());
  const View bounds = steps.list(Precision::d, turns_of_estimate + 2);
  const auto solve = [&](const Factors& in_order) {
    for (const TriangularFactor& factor : in_order) steps.solve(factor, x);
    steps.require_well_scaled(x);
  };
  Index place = 0;
  const auto try_vector = [&] {
    solve(factors);
    steps.run(kernel_call<SumMagnitudes>({}, x, bounds.slice(0, {place++, 1})));
  };
  for (const bool alternates : {true, false}) {
    steps.run(kernel_call<FillTrialVector>({}, x, alternates));
    try_vector();
  }
  for (Index turn = 0; turn < turns_of_estimate; ++turn) {
    steps.run(kernel_call<KeepSigns>({}, x));
    solve(adjoint_of(factors));
    steps.run(kernel_call<MarkPeaks>({}, x));
    try_vector();
  }
  return bounds;
}

// rcond = 1 / (|A| |A^-1|)
void estimate(const Lapack& call, Steps& steps, const Factors& factors, const View& column_sums) {
  const View bounds =
      bounds_on_inverse(steps, call.transpose == Transpose::none ? factors : adjoint_of(factors));
  const View reciprocal = steps.room_for(call.list);
  steps.run(kernel_call<StoreCondition>({}, reciprocal, column_sums, bounds));
  steps.output(reciprocal, call.list);
}

View given_norm(const Lapack& call, Steps& steps) {
  const View given = steps.list(Precision::d, 1);
  steps.run(Identity{.data = given, .scale = call.norm});
  return given;
}

// Interchanging rows changes neither norm.
void write_gecon(const Lapack& call, Steps& steps) {
  const View lu = steps.upload(call.a);
  steps.require_well_scaled(lu, upper_half);
  estimate(call, steps, {{lu, Uplo::lower, Transpose::none, true}, {lu, Uplo::upper}},
           given_norm(call, steps));
}

void write_pocon(const Lapack& call, Steps& steps) {
  const TriangularFactor given = steps.upload_triangle();
  const TriangularFactor l = call.uplo == Uplo::lower ? given : given.adjoint();
  estimate(call, steps, {l, l.adjoint()}, given_norm(call, steps));
}

void write_trcon(const Lapack& call, Steps& steps) {
  const TriangularFactor t = steps.upload_triangle();
  const View sums = steps.list(Precision::d, call.order());
  steps.run(kernel_call<SumMagnitudesOfTriangle>(by_columns(t.stored), t.stored, sums,
                                                 call.uplo == Uplo::lower, call.unit,
                                                 call.transpose != Transpose::none));
  estimate(call, steps, {t}, sums);
}

}  // namespace

constinit const LapackDescription gecon{{norm, n, a, lda, anorm, list, work, unread, info},
                                        read_gecon,
                                        no_workspace,
                                        cost_of_estimating,
                                        write_gecon,
                                        one_method};
constinit const LapackDescription pocon{{uplo, n, a, lda, anorm, list, work, unread, info},
                                        read_pocon,
                                        no_workspace,
                                        cost_of_estimating,
                                        write_pocon,
                                        one_method};
constinit const LapackDescription trcon{{norm, uplo, diag, n, a, lda, list, work, unread, info},
                                        read_trcon,
                                        no_workspace,
                                        cost_of_estimating,
                                        write_trcon,
                                        one_method};

}  // namespace updraft::lapack
