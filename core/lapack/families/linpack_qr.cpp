// R's dqrdc2 and dqrls, behind its qr, lm and glm. They are LINPACK's QR, except that a column
// moves to the end once less than a share `tol` of its length remains. A device takes only matrices
// of which no column would move.

#include "core/lapack/decompositions.hpp"
#include "core/lapack/description.hpp"
#include "core/lapack/kernels/kernels.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;
using namespace kernels;

enum Extra : std::uint8_t { coefficients, residuals, effects };

void read_qrdc2(CallBuilder& in) {
  in.call.overwrites_a = true;
  in.call.rcond = in.given.rcond;
  in.call.counted = {0, in.call.order()};
  in.take_list(Precision::d, in.given.n);
}

void read_qrls(CallBuilder& in) {
  const LapackArguments& given = in.given;
  Lapack& call = in.call;
  read_qrdc2(in);
  call.b = in.matrix(given.b, given.m, given.nrhs);
  call.solves = true;
  call.overwrites_b = false;
  if (given.nrhs == 0) in.decline(Reason::degenerate);
  call.extras = {in.matrix({given.extras[coefficients].address, given.n}, given.n, given.nrhs),
                 in.matrix(given.extras[residuals], given.m, given.nrhs),
                 in.matrix(given.extras[effects], given.m, given.nrhs)};
}

// R does each multiply-add in ddot or daxpy, a column at a time.
LapackCost cost(const Lapack& call) {
  LapackCost by_columns = cost_of_qr(call);
  by_columns.gpu_microseconds_a_column += call.solves ? 3 : 0;
  by_columns.level1_flops = by_columns.flops + 2 * reflection_flops(call);
  by_columns.openblas_nanoseconds_an_element = by_columns.openblas_meeting_microseconds_a_column =
      0;
  return by_columns;
}

Qr factorise(const Lapack& call, Steps& steps) {
  const Qr qr = verified_qr(steps, upload_for_qr(steps, call.a, false));
  // R updates each length rather than measuring it again, and below 1e-7 is only roughly right.
  steps.run(Check{
      .data = qr.r().stored, .part = upper_half, .least_pivot = std::fmax(2 * call.rcond, 1e-7)});
  steps.run(kernel_call<RequireWholeDiagonal>({}, qr.stored));
  steps.run(kernel_call<ReflectAsLinpack>({qr.count()}, qr.stored, qr.factors));
  return qr;
}

void output_factors(const Lapack& call, Steps& steps, const Qr& qr) {
  const View qraux = steps.room_for(call.list);
  steps.run(kernel_call<StoreAsLinpack>(by_columns(qr.stored), qr.stored, qr.factors, qraux));
  steps.output_verified(qr.stored, call.a);
  steps.output_verified(qraux, call.list);
}

// X = Q R
void write_qrdc2(const Lapack& call, Steps& steps) {
  output_factors(call, steps, factorise(call, steps));
}

// With the effects Q^T Y = [C1; C2], the coefficients are R^-1 C1 and the residuals Q [0; C2].
void write_qrls(const Lapack& call, Steps& steps) {
  const Qr qr = factorise(call, steps);
  const Range top{0, qr.count()};
  const View c = steps.upload(call.b);
  apply_q(steps, qr, steps.adjoint(), c);
  steps.output(c, call.extras[effects]);

  const View solution = steps.zeros(call.a.columns(), c.columns());
  steps.run(Blend{{c.slice(0, top)}, 0, solution.slice(0, top)});
  steps.solve(qr.r(), solution.slice(0, top));
  steps.output(solution, call.extras[coefficients]);

  const View rest = steps.copy_of(c);
  steps.run(Identity{.data = rest.slice(0, top), .scale = 0});
  apply_q(steps, qr, Transpose::none, rest);
  steps.output(rest, call.extras[residuals]);
  output_factors(call, steps, qr);
}

}  // namespace

constinit const LapackDescription qrdc2{{a, lda, m, n, rcond, found, list, unread, unread},
                                        read_qrdc2,
                                        no_workspace,
                                        cost,
                                        write_qrdc2,
                                        one_method};
constinit const LapackDescription qrls{
    {a, m, n, b, nrhs, rcond, first_extra, second_extra, third_extra, found, unread, list, unread},
    read_qrls,
    no_workspace,
    cost,
    write_qrls,
    one_method};

}  // namespace updraft::lapack
