#include "core/lapack/steps.hpp"

#include <cmath>

#include "core/device.hpp"
#include "core/lapack/description.hpp"
#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/wrappers/wrapper.hpp"

namespace updraft {

TriangularFactor TriangularFactor::adjoint() const {
  const bool as_stored = transpose == Transpose::none;
  return {stored, uplo, as_stored ? reflection(is_complex(stored.precision)) : Transpose::none,
          unit};
}

bool estimates_condition(const Lapack& call) {
  using enum Operation;
  const Operation operation = call.routine.operation;
  return operation == gecon || operation == pocon || operation == trcon;
}

bool only_substitutes(const Lapack& call) {
  using enum Operation;
  const Operation operation = call.routine.operation;
  return call.applies_factors && (operation == getrs || operation == potrs || operation == trtrs ||
                                  estimates_condition(call));
}

MatrixVector on_vector(const Triangular& op, Index vector) {
  const Vector x = Vector::at(op.b.slice(1, {vector, 1}).address, op.b.precision, op.order());
  return {.form = op.solves ? MatrixVector::Form::inverse : MatrixVector::Form::triangular,
          .alpha = op.alpha,
          .a = op.a.stored,
          .transposed = op.a.transpose != Transpose::none,
          .conjugated = op.a.transpose == Transpose::conjugate,
          .kept = {op.uplo},
          .unit = op.unit,
          .x = x,
          .y = x};
}

void Steps::write(const Lapack& call, Sink& sink) {
  Steps steps(call, sink);
  if (call.wrapper != nullptr) {
    call.wrapper->write_steps(call, steps);
  } else {
    description_of(call.routine).write_steps(call, steps);
  }
  for (const auto& [device, host, part] : steps.outputs_) sink.download(device, host, part);
}

void Steps::run_routine(const Lapack& call) {
  Steps inner(call, sink_);
  inner.is_nested_ = true;
  description_of(call.routine).write_steps(call, inner);
  for (const auto& [result, array, part] : inner.outputs_) {
    if (result != array) run(Blend{{result}, 0, array, part});
  }
}

View Steps::room(Index rows, Index columns) {
  return sink_.allocate(call_.routine.precision, rows, columns);
}

View Steps::room(Precision precision, Index rows, Index columns) {
  return sink_.allocate(precision, rows, columns);
}

View Steps::room_for(const View& like) {
  return sink_.allocate(like.precision, like.rows(), like.columns());
}

View Steps::list(Precision precision, Index length) { return sink_.allocate(precision, length, 1); }

View Steps::upload(const View& host, const Triangle& part) {
  if (is_nested_) return host;
  if (const std::optional<View> kept = sink_.find_kept(host)) return *kept;
  const View device = room_for(host);
  upload(host, device, part);
  return device;
}

void Steps::upload(const View& host, const View& device, const Triangle& part) {
  if (is_nested_) return run(Blend{{host}, 0, device, part});
  sink_.upload(host, device, part,
               (host.address == call_.b.address && call_.overwrites_b) ||
                   (host.address == call_.a.address && call_.overwrites_a));
}

View Steps::upload_hermitian(const View& host) {
  const View a = upload(host, {call_.uplo});
  mirror(a, call_.uplo);
  return a;
}

TriangularFactor Steps::upload_triangle() {
  const View stored = upload(call_.a, {call_.uplo});
  require_well_scaled(stored, triangle_of(call_));
  return {stored, call_.uplo, Transpose::none, call_.unit};
}

Check Steps::well_scaled(const View& matrix, const Triangle& part) const {
  const double root_of_least = is_double(matrix.precision) ? 0x1p-511 : 0x1p-63;
  const double least = root_of_least / epsilon();
  return {matrix, part, least, 1 / least};
}

void Steps::require_well_scaled(const View& matrix, const Triangle& part) {
  run(well_scaled(matrix, part));
}

void Steps::require_evenly_scaled(const View& matrix) {
  Check check = well_scaled(matrix, {});
  check.most_spread = 1 / std::sqrt(epsilon());
  run(check);
}

View Steps::identity_like(const View& a) {
  const View result = room_for(a);
  run(Identity{result});
  return result;
}

View Steps::zeros(Index rows, Index columns) {
  const View result = room(rows, columns);
  run(Identity{.data = result, .scale = 0});
  return result;
}

View Steps::copy_of(const View& a) {
  const View result = room_for(a);
  run(Blend{{a}, 0, result});
  return result;
}

View Steps::squared_lengths(const View& a) {
  const View squares = list(Precision::d, a.columns());
  run(kernels::kernel_call<kernels::MeasureColumns>({a.columns()}, a, squares));
  return squares;
}

void Steps::product(const Factor& a, const Factor& b, const View& c, double alpha, double beta) {
  run(Product{.alpha = alpha, .a = a, .b = b, .beta = beta, .c = c, .in_full = true});
}

// X T = I, so that it is X T - I that is small, as with LAPACK. A band of X's rows takes only the
// part of T that it reaches.
View Steps::inverse(const TriangularFactor& t) {
  constexpr Index most_bands = 4;
  constexpr Index least_band = 1024;
  const Index order = t.stored.rows();
  const Index band = round_up(divide_up(order, most_bands), least_band);
  const View x = identity_like(t.stored);
  for (Index top = 0; top < order; top += band) {
    const Range rows{top, std::min(band, order - top)};
    const Range reached = Triangle{t.uplo}.transposed().rows_in(rows, order);
    solve({t.stored.block(reached, reached), t.uplo, Transpose::none, t.unit},
          x.block(rows, reached), Side::right);
  }
  return x;
}

View Steps::transposed(const View& a, Transpose transpose) {
  const View result = room(a.precision, a.columns(), a.rows());
  run(Blend{{a, transpose}, 0, result});
  return result;
}

void Steps::mirror(const View& a, Uplo given) {
  run(Blend{{a, adjoint()}, 0, a, {opposite(given), true}});
}

void Steps::solve(const TriangularFactor& t, const View& b, Side side) { apply(true, t, b, side); }

void Steps::multiply(const TriangularFactor& t, const View& b, Side side) {
  apply(false, t, b, side);
}

void Steps::apply(bool solves, const TriangularFactor& t, const View& b, Side side) {
  const Triangular op{solves, side, t.uplo, t.unit, 1, {t.stored, t.transpose}, b};
  if (solves_vectors_alone()) {
    for (Index vector = 0; vector < op.vectors(); ++vector) run(on_vector(op, vector));
    return;
  }
  Overloaded add{[&](const Triangular& step) { run(step); },
                 [&](Product step) {
                   step.in_full = true;
                   run(step);
                 }};
  op.for_each_step({0, op.order()}, Device::triangular_order, add);
}

void Steps::output(const View& device, const View& host, const Triangle& part) {
  run(Check{device, part});
  output_verified(device, host, part);
}

void Steps::output_verified(const View& device, const View& host, const Triangle& part) {
  outputs_.push_back({device, host, part});
}

}  // namespace updraft
