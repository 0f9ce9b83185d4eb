#include "core/lapack/wrappers/operands.hpp"

#include <cstdlib>

#include "core/lapack/kernels/kernels.hpp"

namespace updraft::wrappers {
namespace {

using namespace kernels;

template <class Conversion>
View converted(Steps& steps, const View& matrix, Precision precision) {
  const View result = steps.room(precision, matrix.rows(), matrix.columns());
  steps.run(kernel_call<Conversion>(by_columns(matrix), matrix, result));
  return result;
}

Lapack solving_with(Lapack factors, Operation operation) {
  factors.routine.operation = operation;
  factors.solves = true;
  return factors;
}

}  // namespace

View with_axes_exchanged(View matrix) {
  std::swap(matrix.axes[0], matrix.axes[1]);
  return matrix;
}

bool lies_by_rows(const View& host) {
  return host.rows() > 1 && host.columns() > 1 &&
         std::abs(host.axes[0].stride) > std::abs(host.axes[1].stride);
}

View widened(Steps& steps, const View& matrix, Precision precision) {
  View result = matrix;
  if (is_complex(precision) && !is_complex(result.precision))
    result = converted<MakeComplex>(steps, result, complex_of(result.precision));
  return result.precision == precision ? result : converted<MakeDouble>(steps, result, precision);
}

View narrowed(Steps& steps, const View& matrix, Precision precision) {
  return matrix.precision == precision ? matrix : converted<MakeSingle>(steps, matrix, precision);
}

View receive(const Lapack& call, Steps& steps, const View& host, const Triangle& part) {
  const Triangle sent = call.requires_finite ? Triangle{} : part;
  const View matrix =
      lies_by_rows(host)
          ? steps.transposed(steps.upload(with_axes_exchanged(host), sent.transposed()),
                             Transpose::plain)
          : steps.upload(host, sent);
  if (call.requires_finite) steps.run(Check{matrix});
  return widened(steps, matrix, call.routine.precision);
}

void deliver(Steps& steps, const View& device, const View& host) {
  if (host.elements() == 0) return;
  const View result = narrowed(steps, device, host.precision);
  if (!lies_by_rows(host)) return steps.output(result, host);
  steps.output(steps.transposed(result, Transpose::plain), with_axes_exchanged(host));
}

Lapack routine_on(const Lapack& call, Operation operation, const View& a) {
  return {.routine = {operation, call.routine.precision},
          .a = a,
          .uplo = call.uplo,
          .transpose = call.transpose,
          .unit = call.unit,
          .form = call.form,
          .rcond = call.rcond,
          .counted = call.counted,
          .method = call.method};
}

Lapack factorise_lu(const Lapack& call, Steps& steps, const View& a) {
  Lapack getrf = routine_on(call, Operation::getrf, a);
  getrf.pivots = steps.list(integer_precision, getrf.order());
  steps.run_routine(getrf);
  return solving_with(getrf, Operation::getrs);
}

Lapack factorise_cholesky(const Lapack& call, Steps& steps, const View& a) {
  const Lapack potrf = routine_on(call, Operation::potrf, a);
  steps.run_routine(potrf);
  return solving_with(potrf, Operation::potrs);
}

}  // namespace updraft::wrappers
