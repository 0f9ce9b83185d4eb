// Positive definite systems: potrf, potrs, posv and potri.

#include "core/lapack/decompositions.hpp"
#include "core/lapack/description.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;

void read_potri(CallBuilder& in) {
  in.take_uplo();
  in.call.overwrites_a = true;
}

void read_potrf(CallBuilder& in) {
  read_potri(in);
  in.call.definite = in.call.a;
}

void read_potrs(CallBuilder& in) {
  in.take_uplo();
  in.take_right_hand_sides();
}

void read_posv(CallBuilder& in) {
  read_potrf(in);
  in.take_right_hand_sides();
}

LapackCost cost_of_factorising(const Lapack& call) {
  const double flops = cube_of(call) / 3 + 2 * substitution_flops(call);
  return {.flops = flops,
          .gpu_flops = flops,
          .gpu_microseconds_a_column = call.solves ? 1 : 0.5,
          .openblas_nanoseconds_an_element = 1.5,
          .openblas_meeting_microseconds_a_column = 1};
}

LapackCost cost_of_potri(const Lapack& call) {
  return cost_of_triangles(2 * cube_of(call) / 3, 3 * cube_of(call));
}

TriangularFactor factorise(const Lapack& call, Steps& steps) {
  const TriangularFactor l = verified_cholesky(steps, steps.upload_hermitian(call.a));
  steps.output_verified(l.stored, call.a, {call.uplo, true});
  return l;
}

/// L, whether that or its adjoint is stored.
TriangularFactor upload_factor(const Lapack& call, Steps& steps) {
  const TriangularFactor given = steps.upload_triangle();
  return call.uplo == Uplo::lower ? given : given.adjoint();
}

// X = L^-H L^-1 B
void solve_for_sides(const Lapack& call, Steps& steps, const TriangularFactor& l) {
  const View x = steps.upload(call.b);
  steps.solve(l, x);
  steps.solve(l.adjoint(), x);
  steps.output(x, call.b);
}

// A = L L^H
void write_potrf(const Lapack& call, Steps& steps) { factorise(call, steps); }

void write_potrs(const Lapack& call, Steps& steps) {
  solve_for_sides(call, steps, upload_factor(call, steps));
}

void write_posv(const Lapack& call, Steps& steps) {
  solve_for_sides(call, steps, factorise(call, steps));
}

// A^-1 = L^-H L^-1
void write_potri(const Lapack& call, Steps& steps) {
  const TriangularFactor l = upload_factor(call, steps);
  const View inverse = steps.identity_like(l.stored);
  steps.solve(l, inverse);
  steps.product({inverse, steps.adjoint()}, {inverse}, l.stored);
  steps.output(l.stored, call.a, {call.uplo, true});
}

}  // namespace

constinit const LapackDescription potrf{{uplo, n, a, lda, info}, read_potrf,  no_workspace,
                                        cost_of_factorising,     write_potrf, one_method};
constinit const LapackDescription potrs{{uplo, n, nrhs, a, lda, b, ldb, info},
                                        read_potrs,
                                        no_workspace,
                                        cost_of_substitutions<2>,
                                        write_potrs,
                                        one_method};
constinit const LapackDescription posv{{uplo, n, nrhs, a, lda, b, ldb, info},
                                       read_posv,
                                       no_workspace,
                                       cost_of_factorising,
                                       write_posv,
                                       one_method};
constinit const LapackDescription potri{{uplo, n, a, lda, info}, read_potri,  no_workspace,
                                        cost_of_potri,           write_potri, one_method};

}  // namespace updraft::lapack
