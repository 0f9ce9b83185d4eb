// Eigenproblems, the singular value decomposition, and least squares by means of it.

#include "core/lapack/decompositions.hpp"
#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/wrappers/operands.hpp"
#include "core/lapack/wrappers/wrapper.hpp"

namespace updraft::wrappers {
namespace {

using namespace kernels;

View room_if_wanted(Steps& steps, const View& host) {
  return host.elements() > 0 ? steps.room(host.rows(), host.columns()) : no_array;
}

View room_for_real_values(const Lapack& call, Steps& steps) {
  return steps.list(real_of(call.routine.precision), call.list.rows());
}

void complete_hermitian(Lapack& call) {
  call.counted.count = call.list.rows();
  call.definite = call.b;
}

void complete_svd(Lapack& call) {
  call.solves = call.b.elements() > 0;
  call.method = first_method_of_svd(call.routine.precision);
}

void write_hermitian(const Lapack& call, Steps& steps) {
  Lapack inner =
      routine_on(call, call.routine.operation, receive(call, steps, call.a, {call.uplo}));
  if (call.b.elements() > 0) inner.b = receive(call, steps, call.b, {call.uplo});
  if (call.finds_vectors()) inner.left = inner.a.slice(1, call.counted);
  inner.list = room_for_real_values(call, steps);
  steps.run_routine(inner);
  deliver(steps, inner.list, call.list);
  deliver(steps, inner.left, call.left);
}

// The vectors are complex. A real matrix's values come in two parts, as geev's do.
void write_general(const Lapack& call, Steps& steps) {
  const Index order = call.order();
  const Precision precision = call.routine.precision;
  Lapack geev = routine_on(call, Operation::geev, receive(call, steps, call.a));
  const View parts = steps.list(precision, is_complex(precision) ? order : 2 * order);
  geev.list = parts.slice(0, {0, order});
  if (!is_complex(precision)) geev.extras[2] = parts.slice(0, {order, order});
  geev.left = room_if_wanted(steps, call.left);
  geev.right = room_if_wanted(steps, call.right);
  steps.run_routine(geev);
  deliver(steps, geev.list, call.list);
  deliver(steps, geev.extras[2], call.extras[2]);
  for (const auto& [stored, host] : {std::pair(geev.left, call.left), {geev.right, call.right}}) {
    if (host.elements() == 0) continue;
    const View vectors = steps.room(complex_of(precision), order, order);
    steps.run(kernel_call<UnpackEigenpairs>(by_columns(stored), stored, parts, vectors,
                                            steps.list(complex_of(precision), order)));
    deliver(steps, vectors, host);
  }
}

void write_svd(const Lapack& call, Steps& steps) {
  Lapack inner = routine_on(call, call.routine.operation, receive(call, steps, call.a));
  inner.list = room_for_real_values(call, steps);
  inner.left = room_if_wanted(steps, call.left);
  inner.right = room_if_wanted(steps, call.right);
  steps.run_routine(inner);
  deliver(steps, inner.list, call.list);
  deliver(steps, inner.left, call.left);
  deliver(steps, inner.right, call.right);
}

// The extra arrays are X and, for a tall A, the squared length of each residual at full rank.
void write_least_squares(const Lapack& call, Steps& steps) {
  const Index m = call.a.rows();
  const Index n = call.a.columns();
  Lapack gelsd = routine_on(call, Operation::gelsd, receive(call, steps, call.a));
  gelsd.b = steps.zeros(std::max(m, n), call.b.columns());
  steps.run(Blend{{receive(call, steps, call.b)}, 0, gelsd.b.slice(0, {0, m})});
  gelsd.solves = true;
  gelsd.list = room_for_real_values(call, steps);
  gelsd.counts = steps.room_for(call.counts);
  steps.run_routine(gelsd);
  deliver(steps, gelsd.b.slice(0, {0, n}), call.extras[0]);
  if (m > n) deliver(steps, steps.squared_lengths(gelsd.b.slice(0, {n, m - n})), call.extras[1]);
  deliver(steps, gelsd.list, call.list);
  steps.output_verified(gelsd.counts, call.counts);
}

}  // namespace

constinit const Wrapper hermitian_eigenproblem{complete_hermitian, cost_of_routine,
                                               write_hermitian};
constinit const Wrapper general_eigenproblem{as_given, cost_of_routine, write_general};
constinit const Wrapper svd{complete_svd, cost_of_routine, write_svd};
constinit const Wrapper least_squares{complete_svd, cost_of_routine, write_least_squares};

}  // namespace updraft::wrappers
