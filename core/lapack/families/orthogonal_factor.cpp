// The Q that reflectors stand for: orgqr and orglq form it, and ormqr and gemqrt multiply by it.

#include "core/lapack/decompositions.hpp"
#include "core/lapack/description.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;

void read_forming(CallBuilder& in, Index length, Index vectors) {
  in.require(length >= vectors && vectors >= in.given.k && in.given.k >= 0);
  if (in.given.k == 0) in.decline(Reason::degenerate);
  in.call.overwrites_a = true;
  in.take_list(in.given.routine.precision, in.given.k);
}

void read_orgqr(CallBuilder& in) { read_forming(in, in.given.m, in.given.n); }
void read_orglq(CallBuilder& in) { read_forming(in, in.given.n, in.given.m); }

void read_multiplying(CallBuilder& in) {
  Lapack& call = in.call;
  call.side = in.choice(in.given.side, "LR") == 0 ? Side::left : Side::right;
  in.take_adjoint();
  in.require(call.a.columns() <= call.a.rows());
  call.b = in.matrix(in.given.b, in.given.m, in.given.n);
  call.solves = call.applies_factors = true;
  if (call.b.elements() == 0) in.decline(Reason::degenerate);
}

void read_ormqr(CallBuilder& in) {
  read_multiplying(in);
  in.take_list(in.given.routine.precision, in.given.k);
}

void read_gemqrt(CallBuilder& in) {
  read_multiplying(in);
  in.take_block_triangles(in.given.k);
}

WorkspaceLengths workspace_of_ormqr(const LapackArguments& given) {
  return {given.side == 'L' ? given.n : given.m};
}

LapackCost cost_of_forming(const Lapack& call) {
  const auto reflectors = static_cast<double>(call.list.rows());
  const auto sides = static_cast<double>(call.a.rows() + call.a.columns());
  const double flops = reflectors * (4 * static_cast<double>(call.a.elements()) -
                                     2 * sides * reflectors + 4 * reflectors * reflectors / 3);
  return {.flops = flops,
          .gpu_flops = flops,
          .gpu_microseconds_a_column = 4.5,
          .openblas_nanoseconds_an_element = 10,
          .openblas_meeting_microseconds_a_column = 0};
}

// The CPU's blocks are so narrow that they wait for its memory.
LapackCost cost_of_ormqr(const Lapack& call) {
  const double flops = reflection_flops(call);
  return {.flops = flops,
          .gpu_flops = flops,
          .gpu_microseconds_a_column = 1.5,
          .openblas_nanoseconds_an_element = 1,
          .openblas_meeting_microseconds_a_column = 0,
          .level2_flops = flops / 5};
}

LapackCost cost_of_gemqrt(const Lapack& call) {
  LapackCost cost = cost_of_ormqr(call);
  cost.gpu_microseconds_a_column = 0.3 + 45 / static_cast<double>(call.extras[0].rows());
  cost.openblas_nanoseconds_an_element /= 2;
  return cost;
}

// Q = H1 H2 ... Hk I, given the reflectors at the left of Q's room.
void form(Steps& steps, const View& q, const View& factors) {
  const Range rest{factors.rows(), q.columns() - factors.rows()};
  steps.run(Identity{q, upper_half});
  if (rest.count > 0) steps.run(Identity{q.slice(1, rest)});
  steps.run(Check{q});
  steps.run(SolverStep{SolverStep::Kind::form_q, q, factors});
  verify_formed_q(steps, q);
}

// Only the reflectors are input, and the rest of A may hold anything.
void write_orgqr(const Lapack& call, Steps& steps) {
  const Range reflectors{0, call.list.rows()};
  const View q = steps.room_for(call.a);
  steps.upload(call.a.slice(1, reflectors), q.slice(1, reflectors), lower_half);
  form(steps, q, steps.upload(call.list));
  steps.output_verified(q, call.a);
}

void write_orglq(const Lapack& call, Steps& steps) {
  const Range reflectors{0, call.list.rows()};
  const View rows = steps.room_for(call.a);
  steps.upload(call.a.slice(0, reflectors), rows.slice(0, reflectors), upper_half);
  const View q = steps.transposed(rows, steps.adjoint());
  form(steps, q, steps.upload(call.list));
  steps.run(Blend{{q, steps.adjoint()}, 0, rows});
  steps.output_verified(rows, call.a);
}

void write_ormqr(const Lapack& call, Steps& steps) {
  const Qr qr{steps.upload(call.a, lower_half), steps.upload(call.list)};
  const View c = steps.upload(call.b);
  apply_q(steps, qr, call.transpose, c, call.side);
  steps.output(c, call.b);
}

void write_gemqrt(const Lapack& call, Steps& steps) {
  const View reflectors = steps.upload(call.a, lower_half);
  const View triangles = steps.upload(call.extras[0]);
  const View c = steps.upload(call.b);
  apply_blocks(steps, reflectors, triangles, call.transpose, c, call.side);
  steps.output(c, call.b);
}

}  // namespace

constinit const LapackDescription orgqr{{m, n, k, a, lda, list, work, lwork, info},
                                        read_orgqr,
                                        workspace_of_one_row,
                                        cost_of_forming,
                                        write_orgqr,
                                        one_method};
constinit const LapackDescription orglq{{m, n, k, a, lda, list, work, lwork, info},
                                        read_orglq,
                                        workspace_of_one_column,
                                        cost_of_forming,
                                        write_orglq,
                                        one_method};
constinit const LapackDescription ormqr{
    {side, trans, m, n, k, a, lda, list, b, ldb, work, lwork, info},
    read_ormqr,
    workspace_of_ormqr,
    cost_of_ormqr,
    write_ormqr,
    one_method};
constinit const LapackDescription gemqrt{
    {side, trans, m, n, k, nb, a, lda, first_extra, ld_extra, b, ldb, work, info},
    read_gemqrt,
    no_workspace,
    cost_of_gemqrt,
    write_gemqrt,
    one_method};

}  // namespace updraft::lapack
