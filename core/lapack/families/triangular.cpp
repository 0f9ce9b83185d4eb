// Triangular matrices: trtrs and trtri.

#include "core/lapack/description.hpp"
#include "core/lapack/steps.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;

void take_triangle(CallBuilder& in) {
  in.take_uplo();
  in.take_diag();
}

void read_trtrs(CallBuilder& in) {
  take_triangle(in);
  in.take_trans();
  in.take_right_hand_sides();
}

void read_trtri(CallBuilder& in) {
  take_triangle(in);
  in.call.overwrites_a = true;
  if (in.call.unit && in.given.n == 1) in.decline(Reason::degenerate);
}

LapackCost cost_of_trtrs(const Lapack& call) {
  return {.flops = substitution_flops(call),
          .gpu_flops = substitution_flops(call),
          .gpu_microseconds_a_column = 0.3,
          .openblas_nanoseconds_an_element = 0.2,
          .openblas_meeting_microseconds_a_column = 0.5};
}

LapackCost cost_of_trtri(const Lapack& call) {
  return {.flops = cube_of(call) / 3,
          .gpu_flops = cube_of(call) / 2,
          .gpu_microseconds_a_column = 0.4,
          .openblas_nanoseconds_an_element = 1.5,
          .openblas_meeting_microseconds_a_column = 0.5};
}

// X = A^-1 B
void write_trtrs(const Lapack& call, Steps& steps) {
  TriangularFactor triangle = steps.upload_triangle();
  triangle.transpose = call.transpose;
  const View x = steps.upload(call.b);
  steps.solve(triangle, x);
  steps.output(x, call.b);
}

void write_trtri(const Lapack& call, Steps& steps) {
  steps.output(steps.inverse(steps.upload_triangle()), call.a, triangle_of(call));
}

}  // namespace

constinit const LapackDescription trtrs{{uplo, trans, diag, n, nrhs, a, lda, b, ldb, info},
                                        read_trtrs,
                                        no_workspace,
                                        cost_of_trtrs,
                                        write_trtrs,
                                        one_method};
constinit const LapackDescription trtri{{uplo, diag, n, a, lda, info},
                                        read_trtri,
                                        no_workspace,
                                        cost_of_trtri,
                                        write_trtri,
                                        one_method};

}  // namespace updraft::lapack
