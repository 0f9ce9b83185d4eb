// Stacks of small matrices, each of which has a team of its own. The result is the first extra
// array. If one matrix is rejected, so is the call.

#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/probes.hpp"
#include "core/lapack/wrappers/operands.hpp"
#include "core/lapack/wrappers/wrapper.hpp"

namespace updraft::wrappers {
namespace {

using namespace kernels;

/// Elimination without blocks runs at the pace of the GPU's memory.
constexpr double slowness_of_elimination = 150;

/// A dense column for each matrix, which holds it row by row.
View room_for_stack(Steps& steps, Precision precision, Index elements, Index matrices) {
  const Address address = steps.list(precision, elements * matrices).address;
  return View::matrix(address, precision, elements, matrices, elements);
}

View room_like(Steps& steps, Precision precision, const View& host) {
  return room_for_stack(steps, precision, host.rows() * host.columns(), matrices_in(host));
}

View receive_stack(const Lapack& call, Steps& steps, const View& host) {
  const View stack = room_like(steps, host.precision, host);
  steps.upload(with_axes_exchanged(host), with_axes_exchanged(host).packed_at(stack.address));
  return widened(steps, stack, call.routine.precision);
}

void deliver_stack(Steps& steps, const View& device, const View& host) {
  const View dense = room_like(steps, host.precision, host);
  steps.run(Blend{{narrowed(steps, device, host.precision)}, 0, dense});
  steps.run(Check{dense});
  steps.output_verified(with_axes_exchanged(host).packed_at(dense.address),
                        with_axes_exchanged(host));
}

double tolerance_of(const Lapack& call) {
  View a = call.a;
  a.precision = call.routine.precision;
  return tolerance_with_growth(a);
}

/// The call for the first matrix alone, with the identity as B if that is what it solves for.
Lapack first_of(Lapack call) {
  if (call.routine.operation == Operation::gesv) call.b = call.extras[0];
  call.a.rank = call.b.rank = 2;
  return call;
}

LapackCost cost_of_stack(const Lapack& call) {
  const Lapack first = first_of(call);
  const double flops = cost_of_routine(first).flops * static_cast<double>(matrices_in(call.a));
  const auto elements = static_cast<double>(first.a.elements() + first.b.elements());
  return {.flops = flops,
          .gpu_flops = slowness_of_elimination * flops,
          .gpu_microseconds_a_column = 5 + 0.003 * elements,
          .openblas_nanoseconds_an_element = 0,
          .openblas_meeting_microseconds_a_column = 0};
}

void complete_solving(Lapack& call) { call.solves = call.b.elements() > 0; }

void write_elimination(const Lapack& call, Steps& steps) {
  const Precision precision = call.routine.precision;
  const Index order = call.order();
  const Index sides = first_of(call).b.columns();
  const View a = receive_stack(call, steps, call.a);
  const View b = call.solves ? receive_stack(call, steps, call.b) : a.slice(0, {0, 0});
  const View x = room_like(steps, precision, call.extras[0]);
  const View work = room_for_stack(steps, precision, order * (order + sides + 1), a.columns());
  steps.require_well_scaled(a);
  steps.run(kernel_call<EliminateEach>(by_columns(a), a, b, work, x, order, sides,
                                       roundings_of_noise * steps.epsilon(), tolerance_of(call)));
  deliver_stack(steps, x, call.extras[0]);
}

void write_cholesky(const Lapack& call, Steps& steps) {
  const Precision precision = call.routine.precision;
  const Index order = call.order();
  const View a = receive_stack(call, steps, call.a);
  const View factors = room_like(steps, precision, call.a);
  const View work = room_for_stack(steps, precision, order, a.columns());
  const double noise = roundings_of_noise * static_cast<double>(order) * steps.epsilon();
  steps.require_well_scaled(a);
  steps.run(kernel_call<CholeskyOfEach>(by_columns(a), a, factors, work, call.uplo == Uplo::upper,
                                        noise, tolerance_of(call)));
  deliver_stack(steps, factors, call.extras[0]);
}

}  // namespace

constinit const Wrapper solve_each{complete_solving, cost_of_stack, write_elimination};
constinit const Wrapper determinant_of_each{as_given, cost_of_stack, write_elimination};
constinit const Wrapper cholesky_of_each{has_definite_a, cost_of_stack, write_cholesky};

}  // namespace updraft::wrappers
