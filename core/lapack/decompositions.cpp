#include "core/lapack/decompositions.hpp"

#include <cmath>

#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/polar_svd.hpp"
#include "core/lapack/probes.hpp"

namespace updraft {
namespace {

using namespace kernels;
using Kind = SolverStep::Kind;

/// Exact zeros and exact loss of rank let columns shrink until their squares underflow inside
/// cuSOLVER's reflectors. The noise ends both, and is within LAPACK's backward error.
void perturb(Steps& steps, const View& a) {
  steps.run(Perturb{a, 2 * steps.epsilon() / static_cast<double>(a.rows())});
}

/// Q^H Q X = X.
void verify_orthonormal(Steps& steps, const View& q, double tolerance) {
  const View x = probes(steps, q.columns());
  steps.run(Compare{times(steps, {{q, steps.adjoint()}}, times(steps, {{q}}, x)), x, tolerance});
}

/// A X = U diag(values) V^H X and V V^H X = X, for a square V.
void verify_spectral(Steps& steps, const Svd& svd, const View& x, const View& ax) {
  const View z = times(steps, {{svd.v, steps.adjoint()}}, x);
  steps.run(Compare{times(steps, {{svd.v}}, z), x, tolerance_for(svd.u)});
  steps.run(
      Compare{times(steps, {.a = {svd.u}, .weights = svd.values}, z), ax, tolerance_for(svd.u)});
}

/// Spoils the matrix.
View choose_pivot_columns(Steps& steps, const View& a) {
  constexpr Index most_teams = 2048;
  const View origins = steps.list(integer_precision, a.columns());
  const Grid grid{std::min(a.columns(), most_teams), 2 * std::min(a.rows(), a.columns()) - 1};
  steps.run(kernel_call<ChoosePivotColumns>(grid, a, steps.squared_lengths(a), origins));
  return origins;
}

/// Only its R, or its pivots, are used, and those are verified in what is made of them.
Qr unverified_qr(Steps& steps, const View& a) {
  const Qr qr{a, steps.list(a.precision, a.columns())};
  steps.run(SolverStep{Kind::qr, a, qr.factors});
  return qr;
}

Svd svd_by_method(Steps& steps, const View& a, Index columns_of_u) {
  const Index n = a.columns();
  if (steps.method() == Method::fastest) {
    const Svd svd{steps.room(a.rows(), columns_of_u), steps.list(real_of(a.precision), n),
                  steps.room(n, n)};
    steps.run(SolverStep{Kind::polar_svd, a, svd.values, svd.u, svd.v});
    return svd;
  }
  if (steps.method() == Method::perturbed) perturb(steps, a);
  if (a.rows() == n) return svd_by_polar_decomposition(steps, a);
  const Qr qr = unverified_qr(steps, a);
  Svd svd = svd_by_polar_decomposition(steps, copy_of_r(steps, qr));
  svd.u = q_times(steps, qr, svd.u, columns_of_u);
  return svd;
}

}  // namespace

Lu verified_lu(Steps& steps, const View& a) {
  const Range order{0, std::min(a.rows(), a.columns())};
  const View x = probes(steps, a.columns());
  const View ax = times(steps, {{a}}, x);
  steps.require_well_scaled(a);
  const View pivots = steps.list(integer_precision, order.count);
  steps.run(SolverStep{Kind::lu, a, pivots});

  const View pax = steps.room_for(ax);
  steps.run(Permute{ax, pivots, pax});
  const View ux = times(steps, {{a.slice(0, order)}, upper_half}, x);
  const View lux = times(steps, {{a.slice(1, order)}, lower_half, true}, ux);
  steps.run(Compare{lux, pax, tolerance_with_growth(a)});
  steps.run(
      Check{.data = a, .part = upper_half, .least_pivot = roundings_of_noise * steps.epsilon()});
  return {a, pivots};
}

TriangularFactor verified_cholesky(Steps& steps, const View& a) {
  const View x = probes(steps, a.rows());
  const View ax = times(steps, {{a}}, x);
  steps.require_well_scaled(a);
  steps.run(SolverStep{Kind::cholesky, a});
  steps.mirror(a, Uplo::lower);

  const View llx = times(steps, {{a}, lower_half}, times(steps, {{a}, upper_half}, x));
  steps.run(Compare{llx, ax, tolerance_for(a)});
  // The last pivot of a singular matrix gathers the roundings of all the columns before it. In
  // single precision that many would reject most matrices.
  const double noise =
      std::min(roundings_of_noise * static_cast<double>(a.rows()) * steps.epsilon(),
               std::sqrt(steps.epsilon()));
  steps.run(Check{.data = a, .part = upper_half, .least_pivot = std::sqrt(noise)});
  return {a};
}

View room_for_qr(Steps& steps, Index rows, Index columns) {
  return steps.room(rows, columns + probe_count).slice(1, {0, columns});
}

View upload_for_qr(Steps& steps, const View& host, bool as_adjoint) {
  if (!as_adjoint) {
    const View a = room_for_qr(steps, host.rows(), host.columns());
    steps.upload(host, a);
    return a;
  }
  const View a = room_for_qr(steps, host.columns(), host.rows());
  steps.run(Blend{{steps.upload(host), steps.adjoint()}, 0, a});
  return a;
}

// Applying the reflectors in turn afterwards would take a tenth as long as the factorisation. So
// A X rides along as further columns, which become Q^H A X, and must equal R X.
Qr verified_qr(Steps& steps, const View& a) {
  const View wider = a.slice(1, {0, a.columns() + probe_count});
  const Range appended{a.columns(), probe_count};
  const Range rows_of_r{0, std::min(wider.rows(), wider.columns())};
  const View x = probes(steps, a.columns());
  steps.run(ThinProduct{.a = {a}, .x = x, .y = wider.slice(1, appended)});
  steps.require_well_scaled(a);
  const View all_factors = steps.list(a.precision, rows_of_r.count);
  steps.run(SolverStep{Kind::qr, wider, all_factors});

  const View rx = times(steps, {{a.slice(0, rows_of_r)}, upper_half}, x);
  steps.run(Compare{wider.block(rows_of_r, appended), rx, tolerance_with_growth(a),
                    upper_half.block(rows_of_r, appended)});
  const View factors = all_factors.slice(0, {0, std::min(a.rows(), a.columns())});
  steps.run(CheckReflectors{a, factors, tolerance_with_growth(a)});
  return {a, factors};
}

View copy_of_r(Steps& steps, const Qr& qr) {
  const View r = steps.zeros(qr.count(), qr.count());
  steps.run(Blend{{qr.r().stored}, 0, r, upper_half});
  return r;
}

View q_times(Steps& steps, const Qr& qr, const View& top, Index columns) {
  const View c = steps.room(qr.stored.rows(), columns);
  steps.run(Identity{c});
  steps.run(Blend{{top}, 0, c.block({0, top.rows()}, {0, top.rows()})});
  apply_q(steps, qr, Transpose::none, c);
  return c;
}

// Pivots depend only on the columns' lengths and angles, so a tall matrix has those of its R.
PivotedQr verified_pivoted_qr(Steps& steps, const View& a) {
  steps.require_well_scaled(a);
  const View copy = room_for_qr(steps, a.rows(), a.columns());
  steps.run(Blend{{a}, 0, copy});
  const bool is_tall = 4 * a.rows() > 5 * a.columns();
  const View origins =
      choose_pivot_columns(steps, is_tall ? copy_of_r(steps, unverified_qr(steps, copy)) : copy);
  steps.run(kernel_call<PickColumns>(by_columns(a), a, origins, copy, false));
  const Qr qr = verified_qr(steps, copy);
  steps.run(kernel_call<VerifyPivotColumns>({divide_up(a.columns(), VerifyPivotColumns::threads)},
                                            copy, tolerance_with_growth(a)));
  return {qr, origins};
}

View verified_eigenvectors(Steps& steps, const View& a, Uplo reduced_from) {
  const View x = probes(steps, a.rows());
  const View ax = times(steps, {{a}}, x);
  if (steps.method() == Method::perturbed) {
    perturb(steps, a);
    steps.mirror(a, Uplo::lower);
  }
  const View values = steps.list(real_of(a.precision), a.rows());
  steps.run(SolverStep{.kind = Kind::eigenvectors, .a = a, .list = values, .uplo = reduced_from});
  verify_spectral(steps, {a, values, a}, x, ax);
  return values;
}

Svd verified_svd(Steps& steps, const View& a, Index columns_of_u) {
  const Index n = a.columns();
  const View x = probes(steps, n);
  const View ax = times(steps, {{a}}, x);
  const Svd svd = svd_by_method(steps, a, columns_of_u);
  verify_spectral(steps, {svd.u.slice(1, {0, n}), svd.values, svd.v}, x, ax);
  verify_orthonormal(steps, svd.u, tolerance_for(a));
  return svd;
}

// Verified reflectors of a matrix of equal entries can gather all their error in one row.
void verify_formed_q(Steps& steps, const View& q) {
  verify_orthonormal(steps, q, tolerance_for(q) * std::sqrt(static_cast<double>(q.columns())));
}

}  // namespace updraft
