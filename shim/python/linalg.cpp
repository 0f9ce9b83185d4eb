// Takes functions of numpy.linalg and scipy.linalg whole. python/updraft/_hooks/_lapack.py calls
// it.

#include "core/lapack/pivots.hpp"
#include "core/lapack/wrappers/wrapper.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/abi/reentry.hpp"
#include "shim/python/wrapped_call.hpp"

namespace updraft {
namespace {

/// Its axes are the rows, the columns, and then those of a stack. A missing array has none.
struct PythonArray {
  Address address;
  Index precision;
  Index rank;
  std::array<Axis, View::max_rank> axes;

  View view() const {
    if (rank == 0) return no_array;
    View result{address, static_cast<Precision>(precision), static_cast<int>(rank)};
    std::copy_n(axes.begin(), rank, result.axes.begin());
    return result;
  }
};

/// The fields of a `Lapack`.
struct Request {
  const char* wrapper;
  const char* routine;
  PythonArray a, b, list, pivots, left, right, counts;
  std::array<PythonArray, 3> extras;
  Index uplo, transpose, unit, form, first_wanted, requires_finite;
  double rcond;
};

std::optional<Lapack> call_of(const Request& request) {
  const std::optional<Routine> routine = routine_named(request.routine);
  const Wrapper* wrapper = wrapper_named(request.wrapper);
  if (!routine || wrapper == nullptr) return std::nullopt;
  const auto& [first, second, third] = request.extras;
  Lapack call{.routine = *routine,
              .a = request.a.view(),
              .b = request.b.view(),
              .list = request.list.view(),
              .pivots = request.pivots.view(),
              .left = request.left.view(),
              .right = request.right.view(),
              .extras = {first.view(), second.view(), third.view()},
              .counts = request.counts.view(),
              .uplo = static_cast<Uplo>(request.uplo),
              .transpose = static_cast<Transpose>(request.transpose),
              .unit = request.unit != 0,
              .form = static_cast<int>(request.form),
              .rcond = request.rcond,
              .counted = {request.first_wanted, 0},
              .overwrites_b = false,
              .wrapper = wrapper,
              .requires_finite = request.requires_finite != 0};
  wrapper->complete(call);
  const std::span pivots(pointer_to<const Index>(call.pivots.address), call.pivots.rows());
  if (call.is_given_pivots && !are_ordinary_pivots(call, pivots)) return std::nullopt;
  return call;
}

}  // namespace
}  // namespace updraft

using namespace updraft;

extern "C" {
#pragma GCC visibility push(default)

/// A function whose A has fewer elements than this number need not be offered.
const void* updraft_python_linalg_limit() { return &detail::least_wrapped_elements; }

/// Describes for good the LAPACK that the code at `caller` uses. Null if memory has run out.
const void* updraft_python_linalg_find_cpu(const void* caller) { return describe_cpu(caller); }

bool updraft_python_linalg_offer(const void* request, const void* cpu) try {
  const std::optional<Lapack> call = call_of(*static_cast<const Request*>(request));
  return call && offer_wrapped(*call, static_cast<const CpuTraits*>(cpu));
} catch (const std::bad_alloc&) {
  return false;
}

/// This thread's calls are neither offered nor counted until it concludes.
void updraft_python_linalg_withhold() { inside_cpu_library = true; }

void updraft_python_linalg_conclude() { conclude_wrapped(); }

#pragma GCC visibility pop
}
