// The QR factorisation, as geqrf, geqrt and geqp3 store it, and gelqf, which is that of the
// adjoint.

#include "core/lapack/decompositions.hpp"
#include "core/lapack/description.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;

void read_geqrf(CallBuilder& in) {
  in.call.overwrites_a = true;
  in.take_list(in.given.routine.precision, in.call.order());
}

void read_geqrt(CallBuilder& in) {
  in.call.overwrites_a = true;
  in.take_block_triangles(in.call.order());
}

void read_geqp3(CallBuilder& in) {
  read_geqrf(in);
  in.take_pivots(Pivoting::columns, in.given.n);
}

WorkspaceLengths workspace_of_geqp3(const LapackArguments& given) {
  return {(is_complex(given.routine.precision) ? 1 : 3) * given.n + 1};
}

// A = Q R
Qr factorise(const Lapack& call, Steps& steps) {
  const Qr qr = verified_qr(steps, upload_for_qr(steps, call.a, false));
  steps.output_verified(qr.stored, call.a);
  return qr;
}

void write_geqrf(const Lapack& call, Steps& steps) {
  steps.output_verified(factorise(call, steps).factors, call.list);
}

void write_geqrt(const Lapack& call, Steps& steps) {
  const View& triangles = call.extras[0];
  steps.output(block_triangles(steps, factorise(call, steps), triangles.rows()), triangles);
}

// A P = Q R
void write_geqp3(const Lapack& call, Steps& steps) {
  const auto [qr, origins] = verified_pivoted_qr(steps, steps.upload(call.a));
  steps.output_verified(qr.stored, call.a);
  steps.output_verified(qr.factors, call.list);
  steps.output_verified(origins, call.pivots);
}

// A^H = Q^H L^H
void write_gelqf(const Lapack& call, Steps& steps) {
  const Qr qr = verified_qr(steps, upload_for_qr(steps, call.a, true));
  steps.output_verified(steps.transposed(qr.stored, steps.adjoint()), call.a);
  steps.output_verified(qr.factors, call.list);
}

}  // namespace

constinit const LapackDescription geqrf{{m, n, a, lda, list, work, lwork, info},
                                        read_geqrf,
                                        workspace_of_one_row,
                                        cost_of_qr,
                                        write_geqrf,
                                        one_method};
constinit const LapackDescription geqrt{{m, n, nb, a, lda, first_extra, ld_extra, work, info},
                                        read_geqrt,
                                        no_workspace,
                                        cost_of_qr,
                                        write_geqrt,
                                        one_method};
constinit const LapackDescription geqp3{{m, n, a, lda, pivots, list, work, lwork, rwork, info},
                                        read_geqp3,
                                        workspace_of_geqp3,
                                        cost_of_pivoted_qr,
                                        write_geqp3,
                                        one_method};
constinit const LapackDescription gelqf{{m, n, a, lda, list, work, lwork, info},
                                        read_geqrf,
                                        workspace_of_one_column,
                                        cost_of_lq,
                                        write_gelqf,
                                        one_method};

}  // namespace updraft::lapack
