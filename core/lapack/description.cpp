#include "core/lapack/description.hpp"

#include <algorithm>
#include <cmath>

#include "core/device.hpp"
#include "core/lapack/wrappers/wrapper.hpp"

namespace updraft {
namespace {

/// Null for the operations of BLAS and FFTW.
constexpr auto descriptions = [] {
  std::array<const LapackDescription*, operation_infos.size()> table{};
#define UPDRAFT_LAPACK(name, ...) table[static_cast<int>(Operation::name)] = &lapack::name;
#include "core/lapack/routines.def"
#undef UPDRAFT_LAPACK
  return table;
}();

bool is_absent(LapackParameter parameter, Precision precision) {
  using enum LapackParameter;
  return is_complex(precision) ? parameter == wi : parameter == rwork || parameter == lrwork;
}

/// What the length of a reflector adds to the GPU's time for it.
double microseconds_along_a_column(const Lapack& call) {
  return 0.7e-3 * static_cast<double>(std::max(call.a.rows(), call.a.columns()));
}

}  // namespace

double lapack::cube_of(const Lapack& call) {
  const auto n = static_cast<double>(call.order());
  return n * n * n;
}

double lapack::qr_flops(const Lapack& call) {
  return 2 * static_cast<double>(call.a.elements()) * static_cast<double>(call.order()) -
         2 * cube_of(call) / 3;
}

double lapack::substitution_flops(const Lapack& call) {
  return static_cast<double>(call.order()) * static_cast<double>(call.b.elements());
}

double lapack::reflection_flops(const Lapack& call) {
  const auto order = static_cast<double>(call.order());
  return (4 * static_cast<double>(call.a.elements()) - 2 * order * order) *
         static_cast<double>(call.right_hand_sides());
}

LapackCost lapack::cost_of_qr(const Lapack& call) {
  return {.flops = qr_flops(call),
          .gpu_flops = qr_flops(call),
          .gpu_microseconds_a_column = 4.5 + microseconds_along_a_column(call),
          .openblas_nanoseconds_an_element = 10,
          .openblas_meeting_microseconds_a_column = 2};
}

// The CPU's panels lie along rows.
LapackCost lapack::cost_of_lq(const Lapack& call) {
  LapackCost cost = cost_of_qr(call);
  cost.openblas_nanoseconds_an_element *= 3;
  return cost;
}

// Half of the CPU's work is in gemv.
LapackCost lapack::cost_of_pivoted_qr(const Lapack& call) {
  LapackCost cost = cost_of_qr(call);
  cost.level2_flops = cost.flops / 2;
  cost.gpu_flops = 2 * cost.flops + 30 * cube_of(call);
  cost.gpu_microseconds_a_column = 2 * cost.gpu_microseconds_a_column + 5;
  cost.openblas_nanoseconds_an_element = 16;
  return cost;
}

LapackCost lapack::cost_of_svd(const Lapack& call, int rotated_sets) {
  const auto order = static_cast<double>(call.order());
  const auto elements = static_cast<double>(call.a.elements());
  const auto flops_with = [&](const View& left_vectors, const View& right_vectors) {
    return qr_flops(call) + 4 * cube_of(call) / 3 +
           4 * order * static_cast<double>(left_vectors.elements() + right_vectors.elements());
  };
  const auto or_a = [&](const View& vectors) { return vectors.elements() > 0 ? vectors : call.a; };
  // The stable method follows the fastest for a matrix that lacks rank. Allowing for a share of it
  // limits what those lose near the crossover.
  const double methods = call.method == Method::fastest ? 1.25 : 1;
  return {.flops = flops_with(call.left, call.right),
          .gpu_flops = 4 * flops_with(or_a(call.left), or_a(call.right)),
          .gpu_microseconds_a_column = 26 * methods + microseconds_along_a_column(call),
          // A matrix that is far from square is first reduced by QR.
          .openblas_nanoseconds_an_element =
              10 + (call.finds_vectors() ? 120 : 40) * order * order / elements,
          .openblas_meeting_microseconds_a_column = 3,
          .reduction_reads = 2.0 / 3,
          .rotated_sets = rotated_sets};
}

LapackCost lapack::cost_of_triangles(double flops, double gpu_flops) {
  return {.flops = flops,
          .gpu_flops = gpu_flops,
          .gpu_microseconds_a_column = 1,
          .openblas_nanoseconds_an_element = 0,
          .openblas_meeting_microseconds_a_column = 0};
}

const LapackDescription& description_of(Routine routine) {
  return *descriptions[static_cast<int>(routine.operation)];
}

std::vector<LapackParameter> parameters_of(Routine routine) {
  std::vector<LapackParameter> parameters = description_of(routine).parameters;
  std::erase_if(parameters,
                [&](auto parameter) { return is_absent(parameter, routine.precision); });
  return parameters;
}

bool takes(Routine routine, LapackParameter parameter) {
  return !is_absent(parameter, routine.precision) &&
         std::ranges::count(description_of(routine).parameters, parameter) > 0;
}

std::variant<Lapack, Reason> describe(const LapackArguments& arguments) {
  CallBuilder builder(arguments);
  description_of(arguments.routine).read(builder);
  if (const std::optional<Reason> refusal = builder.refusal()) return *refusal;
  return builder.call;
}

LapackCost cost_of(const Lapack& call) {
  LapackCost cost =
      call.wrapper != nullptr ? call.wrapper->cost(call) : description_of(call.routine).cost(call);
  for (double* flops : {&cost.flops, &cost.gpu_flops, &cost.level1_flops, &cost.level2_flops})
    *flops *= is_complex(call.routine.precision) ? 4 : 1;
  return cost;
}

std::optional<Lapack> next_attempt(Lapack call, const Status& status) {
  if (status.code == Status::Code::miscounted && !call.is_recounted) {
    call.counted = status.counted;
    call.is_recounted = true;
    return call;
  }
  if (status.code != Status::Code::inaccurate) return std::nullopt;
  const LapackDescription::Methods& methods = description_of(call.routine).methods;
  const Method* next = std::ranges::find(methods, call.method) + 1;
  if (next == methods.end()) return std::nullopt;
  call.method = *next;
  return call;
}

}  // namespace updraft
