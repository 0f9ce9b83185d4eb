// Least squares, and solutions of least length: gels, gelsd, gelss and gelsy. B has room for the
// right-hand sides and for the solutions, whichever are longer.

#include <bit>
#include <cmath>

#include "core/lapack/decompositions.hpp"
#include "core/lapack/description.hpp"
#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/probes.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;
using namespace kernels;

bool is_wide(const Lapack& call) { return call.a.rows() < call.a.columns(); }

void take_sides(CallBuilder& in) {
  in.call.b = in.matrix(in.given.b, std::max(in.given.m, in.given.n), in.given.nrhs);
  in.call.solves = true;
  if (in.given.nrhs == 0) in.decline(Reason::degenerate);
}

void read_gels(CallBuilder& in) {
  in.take_adjoint();
  take_sides(in);
  in.call.overwrites_a = true;
}

void read_with_rank(CallBuilder& in) {
  take_sides(in);
  in.take_counts(1);
  in.call.rcond = in.given.rcond;
  if (std::isnan(in.given.rcond)) in.decline(Reason::job);
}

void read_with_values(CallBuilder& in) {
  read_with_rank(in);
  in.take_list(real_of(in.given.routine.precision), in.call.order());
  in.call.method = first_method_of_svd(in.given.routine.precision);
}

// It takes an RCOND of 1 or more for a tiny one.
void read_gelsd(CallBuilder& in) {
  read_with_values(in);
  if (in.given.rcond >= 1) in.decline(Reason::job);
}

void read_gelss(CallBuilder& in) {
  read_with_values(in);
  in.call.overwrites_a = true;
  in.call.right = in.call.a.slice(0, {0, in.call.order()});
}

void read_gelsy(CallBuilder& in) {
  read_with_rank(in);
  in.take_pivots(Pivoting::columns, in.given.n);
  in.call.overwrites_a = true;
  in.call.counted = {0, in.call.order()};
}

WorkspaceLengths workspace_of_gels(const LapackArguments& given) {
  const Index small = std::min(given.m, given.n);
  return {small + std::max(small, given.nrhs)};
}

WorkspaceLengths workspace_of_gelsd(const LapackArguments& given) {
  constexpr Index leaf = 25;  // The order at which reference LAPACK stops dividing.
  const auto [small, large] = std::minmax(given.m, given.n);
  if (is_complex(given.routine.precision))
    return {.elements = 2 * small + std::max(large, small * given.nrhs), .less_may_do = true};
  const auto levels =
      static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(small / (leaf + 1))));
  const Index dividing = small * (9 + 2 * leaf + 8 * std::max<Index>(levels, 1) + given.nrhs) +
                         (leaf + 1) * (leaf + 1);
  return {.elements = 3 * small + std::max(large, dividing), .less_may_do = true};
}

WorkspaceLengths workspace_of_gelss(const LapackArguments& given) {
  const auto [small, large] = std::minmax(given.m, given.n);
  return {.elements = is_complex(given.routine.precision)
                          ? 2 * small + std::max(large, given.nrhs)
                          : 3 * small + std::max({2 * small, large, given.nrhs}),
          .less_may_do = true};
}

WorkspaceLengths workspace_of_gelsy(const LapackArguments& given) {
  const Index small = std::min(given.m, given.n);
  const Index for_geqp3 = (is_complex(given.routine.precision) ? 1 : 3) * given.n + 1;
  return {small + std::max({2 * small, for_geqp3, small + given.nrhs})};
}

LapackCost with_sides(const Lapack& call, LapackCost cost) {
  for (double* flops : {&cost.flops, &cost.gpu_flops}) *flops += reflection_flops(call);
  cost.gpu_microseconds_a_column += 1;
  cost.openblas_nanoseconds_an_element += 4;
  return cost;
}

LapackCost cost_of_gels(const Lapack& call) {
  return with_sides(call, is_wide(call) ? cost_of_lq(call) : cost_of_qr(call));
}
LapackCost cost_of_gelsy(const Lapack& call) { return with_sides(call, cost_of_pivoted_qr(call)); }

LapackCost cost_of_gelsd(const Lapack& call) {
  LapackCost cost = with_sides(call, cost_of_svd(call, call.finds_vectors() ? 2 : 0));
  cost.openblas_nanoseconds_an_element *= 1.5;
  return cost;
}

/// B's room, with the first `rows` of it sent and zeros below.
View upload_sides(const Lapack& call, Steps& steps, Index rows) {
  const View c = steps.room_for(call.b);
  steps.upload(call.b.slice(0, {0, rows}), c.slice(0, {0, rows}));
  if (rows < c.rows()) steps.run(Identity{.data = c.slice(0, {rows, c.rows() - rows}), .scale = 0});
  steps.require_well_scaled(c);
  return c;
}

// With Q R for the tall one of A and A^H, X is R^-1 Q^H B, or for the wide one Q R^-H B.
void write_gels(const Lapack& call, Steps& steps) {
  const Qr qr = verified_qr(steps, upload_for_qr(steps, call.a, is_wide(call)));
  steps.run(Check{.data = qr.r().stored,
                  .part = upper_half,
                  .least_pivot = roundings_of_noise * steps.epsilon()});
  const bool is_overdetermined = is_wide(call) == (call.transpose != Transpose::none);
  const View c = upload_sides(call, steps, is_overdetermined ? call.b.rows() : qr.count());
  const View top = c.slice(0, {0, qr.count()});
  if (is_overdetermined) {
    apply_q(steps, qr, steps.adjoint(), c);
    steps.solve(qr.r(), top);
  } else {
    steps.solve(qr.r().adjoint(), top);
    apply_q(steps, qr, Transpose::none, c);
  }
  steps.output(c, call.b);
  steps.output_verified(is_wide(call) ? steps.transposed(qr.stored, steps.adjoint()) : qr.stored,
                        call.a);
}

// As gels, with R^-1 replaced by V diag(s)^+ U^H, or R^-H by U diag(s)^+ V^H.
void write_by_svd(const Lapack& call, Steps& steps) {
  const View tall = upload_for_qr(steps, call.a, is_wide(call));
  steps.require_evenly_scaled(tall);
  const Qr qr = verified_qr(steps, tall);
  Svd svd = verified_svd(steps, copy_of_r(steps, qr), qr.count());
  if (is_wide(call)) std::swap(svd.u, svd.v);
  const View rank = steps.room_for(call.counts);
  steps.run(
      kernel_call<CountSingularValues>({}, svd.values, rank, call.rcond, noise_in_values(call.a)));

  const View c = upload_sides(call, steps, call.a.rows());
  const View top = c.slice(0, {0, qr.count()});
  const View y = steps.room_for(top);
  if (!is_wide(call)) apply_q(steps, qr, steps.adjoint(), c);
  steps.product({svd.u, steps.adjoint()}, {top}, y);
  steps.run(kernel_call<DivideBySingularValues>(by_columns(y), y, svd.values, rank));
  steps.product({svd.v}, {y}, top);
  if (is_wide(call)) apply_q(steps, qr, Transpose::none, c);
  steps.output(c, call.b);
  steps.output_verified(svd.values, call.list);
  steps.output_verified(rank, call.counts);
  if (!call.finds_vectors()) return;
  const View v = is_wide(call) ? q_times(steps, qr, svd.v, qr.count()) : svd.v;
  steps.output(steps.transposed(v, steps.adjoint()), call.right);
}

/// Copies a matrix with its columns reversed, and its first `count` rows too.
void reverse_top(Steps& steps, const View& from, const View& to, Index count) {
  for (const Range rows : {Range{0, count}, Range{count, from.rows() - count}}) {
    steps.run(kernel_call<Reverse>(by_columns(to), from.slice(0, rows), to.slice(0, rows),
                                   rows.begin == 0));
  }
}

/// Replaces the first rows of C by the shortest X with [R1 R2] X = C, and the trapezoid [R1 R2] by
/// its factors [T 0] Z. Those are the QR of its adjoint, with the order of R1 reversed.
void solve_with_trapezoid(Steps& steps, const View& trapezoid, const View& c) {
  const Index rank = trapezoid.rows();
  const View adjoint = steps.zeros(trapezoid.columns(), rank);
  steps.run(Blend{{trapezoid, steps.adjoint()}, 0, adjoint, lower_half});
  const View reversed = room_for_qr(steps, adjoint.rows(), rank);
  reverse_top(steps, adjoint, reversed, rank);
  const Qr z = verified_qr(steps, reversed);
  reverse_top(steps, reversed, adjoint, rank);
  steps.run(Blend{{adjoint, steps.adjoint()}, 0, trapezoid, upper_half});

  const View y = steps.zeros(c.rows(), c.columns());
  const View top = y.slice(0, {0, rank});
  steps.run(kernel_call<Reverse>(by_columns(top), c.slice(0, {0, rank}), top, true));
  steps.solve(z.r().adjoint(), top);
  apply_q(steps, z, Transpose::none, y);
  reverse_top(steps, y, c, rank);
}

// A P = Q [T 0; 0 0] Z, and X = P Z^H [T^-1 0; 0 0] Q^H B.
void write_gelsy(const Lapack& call, Steps& steps) {
  const auto [qr, origins] = verified_pivoted_qr(steps, steps.upload(call.a));
  const View rank = steps.room_for(call.counts);
  steps.run(kernel_call<EstimateRank>({}, qr.stored, steps.room(qr.count(), 2), rank, call.rcond,
                                      noise_in_values(call.a), call.counted.count));
  const View c = upload_sides(call, steps, call.a.rows());
  apply_q(steps, qr, steps.adjoint(), c.slice(0, {0, call.a.rows()}));
  const View y = c.slice(0, {0, call.a.columns()});
  if (call.counted.count == y.rows()) {
    steps.solve(qr.r(), y);
  } else {
    solve_with_trapezoid(steps, qr.stored.slice(0, call.counted), y);
  }
  steps.run(kernel_call<PickRows>(by_columns(y), steps.copy_of(y), origins, y, true));
  steps.output(c, call.b);
  steps.output_verified(qr.stored, call.a);
  steps.output_verified(origins, call.pivots);
  steps.output_verified(rank, call.counts);
}

}  // namespace

constinit const LapackDescription gels{{trans, m, n, nrhs, a, lda, b, ldb, work, lwork, info},
                                       read_gels,
                                       workspace_of_gels,
                                       cost_of_gels,
                                       write_gels,
                                       one_method};
constinit const LapackDescription gelsd{
    {m, n, nrhs, a, lda, b, ldb, list, rcond, found, work, lwork, rwork, iwork, info},
    read_gelsd,
    workspace_of_gelsd,
    cost_of_gelsd,
    write_by_svd,
    methods_of_svd};
constinit const LapackDescription gelss{
    {m, n, nrhs, a, lda, b, ldb, list, rcond, found, work, lwork, rwork, info},
    read_gelss,
    workspace_of_gelss,
    cost_of_gelsd,
    write_by_svd,
    methods_of_svd};
constinit const LapackDescription gelsy{
    {m, n, nrhs, a, lda, b, ldb, pivots, rcond, found, work, lwork, rwork, info},
    read_gelsy,
    workspace_of_gelsy,
    cost_of_gelsy,
    write_gelsy,
    one_method};

}  // namespace updraft::lapack
