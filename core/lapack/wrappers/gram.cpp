// A A^T by syrk, with the other half filled in. The result is the first extra array.

#include "core/lapack/wrappers/operands.hpp"
#include "core/lapack/wrappers/wrapper.hpp"

namespace updraft::wrappers {
namespace {

constexpr Index most_strips = 8;
constexpr Index least_strip = 512;

LapackCost cost(const Lapack& call) {
  const auto flops = static_cast<double>(call.a.rows()) * static_cast<double>(call.a.elements());
  return lapack::cost_of_triangles(flops, flops + flops / most_strips);
}

// As in BLAS, numbers that are not finite take their course.
void write(const Lapack& call, Steps& steps) {
  const View a = receive(call, steps, call.a);
  const Index order = a.rows();
  const View c = steps.room(order, order);
  const Index width = round_up(divide_up(order, most_strips), least_strip);
  for (Index left = 0; left < order; left += width) {
    const Range columns{left, std::min(width, order - left)};
    const Range rows{left, order - left};
    steps.product({a.slice(0, rows)}, {a.slice(0, columns), Transpose::plain},
                  c.block(rows, columns));
  }
  steps.run(Blend{{c, Transpose::plain}, 0, c, upper_half});
  const View& host = call.extras[0];
  steps.output_verified(c, lies_by_rows(host) ? with_axes_exchanged(host) : host);
}

}  // namespace

constinit const Wrapper gram{as_given, cost, write};

}  // namespace updraft::wrappers
