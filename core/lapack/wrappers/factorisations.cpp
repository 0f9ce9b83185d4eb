// LU, Cholesky and QR. Two factors are `left` and `right`, and one is the first extra array.

#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/wrappers/operands.hpp"
#include "core/lapack/wrappers/wrapper.hpp"

namespace updraft::wrappers {
namespace {

using namespace kernels;

/// A matrix of zeros, shaped like `host`, with this part of the factors at its top left.
View triangle_of(Steps& steps, const View& factors, const Triangle& part, const View& host) {
  const View result = steps.zeros(host.rows(), host.columns());
  const Range rows{0, std::min(factors.rows(), host.rows())};
  const Range columns{0, std::min(factors.columns(), host.columns())};
  steps.run(Blend{{factors.block(rows, columns)}, 0, result.block(rows, columns), part});
  return result;
}

Lapack lu_of(const Lapack& call, Steps& steps) {
  return factorise_lu(call, steps, receive(call, steps, call.a));
}

void write_lu(const Lapack& call, Steps& steps) {
  const Lapack factors = lu_of(call, steps);
  deliver(steps, factors.a, call.extras[0]);
  steps.output_verified(factors.pivots, call.pivots);
}

// The call's pivots are where each row of L U came from, counted from 1.
template <bool PutsRowsBack>
void write_split_lu(const Lapack& call, Steps& steps) {
  const Lapack factors = lu_of(call, steps);
  const View rows = steps.room_for(call.pivots);
  const View origins = steps.room_for(rows);
  steps.run(kernel_call<NumberRows>({}, rows));
  steps.run(Permute{rows, factors.pivots, origins});
  steps.output_verified(origins, call.pivots);

  const View l = triangle_of(steps, factors.a, lower_half, call.left);
  steps.run(Identity{l, upper_half});
  if (PutsRowsBack)
    steps.run(kernel_call<PickRows>(by_columns(l), steps.copy_of(l), origins, l, true));
  deliver(steps, l, call.left);
  deliver(steps, triangle_of(steps, factors.a, upper_half, call.right), call.right);
}

// The result lists numbers whose product is the determinant.
void write_determinant(const Lapack& call, Steps& steps) {
  const Lapack factors = lu_of(call, steps);
  const View diagonal = steps.room(call.order(), 1);
  steps.run(kernel_call<ListSignedPivots>({}, factors.a, factors.pivots, diagonal));
  deliver(steps, diagonal, call.extras[0]);
}

void write_cholesky(const Lapack& call, Steps& steps) {
  const View a = receive(call, steps, call.a, {call.uplo});
  factorise_cholesky(call, steps, a);
  deliver(steps, triangle_of(steps, a, {call.uplo, true}, a), call.extras[0]);
}

// The other half is that of A.
void write_cholesky_in_copy(const Lapack& call, Steps& steps) {
  const View a = receive(call, steps, call.a);
  const View factor = factorise_cholesky(call, steps, steps.copy_of(a)).a;
  steps.run(Blend{{factor}, 0, a, {call.uplo, true}});
  deliver(steps, a, call.extras[0]);
}

LapackCost cost_of_qr(const Lapack& call) {
  LapackCost cost = cost_of_routine(call);
  if (call.left.elements() == 0) return cost;
  const LapackCost forming =
      cost_as(Operation::orgqr, {.routine = call.routine,
                                 .a = call.left,
                                 .list = list_at(0, call.routine.precision, call.order())});
  cost.flops += forming.flops;
  cost.gpu_flops += forming.gpu_flops;
  cost.gpu_microseconds_a_column += forming.gpu_microseconds_a_column;
  cost.openblas_nanoseconds_an_element += forming.openblas_nanoseconds_an_element;
  return cost;
}

void write_qr(const Lapack& call, Steps& steps) {
  Lapack geqrf = routine_on(call, Operation::geqrf, receive(call, steps, call.a));
  geqrf.list = steps.room(call.order(), 1);
  steps.run_routine(geqrf);
  deliver(steps, triangle_of(steps, geqrf.a, upper_half, call.right), call.right);
  if (call.left.elements() == 0) return;
  Lapack orgqr =
      routine_on(call, Operation::orgqr, triangle_of(steps, geqrf.a, lower_half, call.left));
  orgqr.list = geqrf.list;
  steps.run_routine(orgqr);
  deliver(steps, orgqr.a, call.left);
}

}  // namespace

constinit const Wrapper lu{as_given, cost_of_routine, write_lu};
constinit const Wrapper split_lu{as_given, cost_of_routine, write_split_lu<false>};
constinit const Wrapper permuted_lu{as_given, cost_of_routine, write_split_lu<true>};
constinit const Wrapper determinant{as_given, cost_of_routine, write_determinant};
constinit const Wrapper cholesky{has_definite_a, cost_of_routine, write_cholesky};
constinit const Wrapper cholesky_in_copy{has_definite_a, cost_of_routine, write_cholesky_in_copy};
constinit const Wrapper qr{as_given, cost_of_qr, write_qr};

}  // namespace updraft::wrappers
