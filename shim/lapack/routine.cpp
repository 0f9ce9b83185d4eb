#include "shim/lapack/routine.hpp"

#include <vector>

#include "core/host_program.hpp"
#include "core/lapack/pivots.hpp"
#include "shim/abi/reentry.hpp"
#include "shim/ordinary.hpp"

namespace updraft {
namespace {

using enum LapackParameter;

constexpr Index query_length = -1;

/// A call that a GPU rejected must end as it always did, and one that was credited with a saving
/// must not be credited again through its parts.
bool offers_inner_calls(Reason cpu_reason) {
  using enum Reason;
  return cpu_reason != numerical && cpu_reason != lately_numerical && cpu_reason != dry_run &&
         cpu_reason != start_up && cpu_reason != planning;
}

}  // namespace

bool LapackRoutine::serve(const Frame& frame) const {
  if (inside_cpu_library || passes_at_a_glance(frame)) return false;
  const std::optional<CallRecord> record = offer_call(frame);
  if (!record) return false;
  const auto run_on_cpu = [&] {
    frame.repeat(cpu_.routine.address, frame.integers(signature_.words()));
  };
  if (record->cpu_reason && !offers_inner_calls(*record->cpu_reason)) {
    in_cpu_library(run_on_cpu);
  } else if (!record->is_done) {
    if (!record->is_observed) return false;
    run_on_cpu();
  }
  conclude(*record);
  return true;
}

std::optional<CallRecord> LapackRoutine::offer_call(const Frame& frame) const {
  const ThreadStateGuard guard;
  const auto leave = [&](Reason reason) {
    count_unread_call(signature_.routine(), reason);
    return std::nullopt;
  };
  if (cpu_.traits.width == IntegerWidth::unknown) return leave(Reason::integer_width);
  const WorkspaceLengths given = signature_.workspace(frame, cpu_.traits.width);
  if (given.elements == query_length || given.reals == query_length ||
      given.integers == query_length)
    return std::nullopt;
  std::array<Index, 2> counts{};
  LapackArguments arguments = signature_.read(frame, cpu_.traits.width);
  arguments.counts = address_of(counts.data());
  const auto described = describe(arguments);
  if (const auto* reason = std::get_if<Reason>(&described)) return leave(*reason);
  if (!has_workspace(frame, arguments, given)) return leave(Reason::invalid);

  Lapack call = std::get<Lapack>(described);
  std::vector<Index> own_pivots;
  try {
    own_pivots.resize(call.pivots.rows());
  } catch (const std::bad_alloc&) {
    return leave(Reason::memory);
  }
  call.pivots.address = address_of(own_pivots.data());
  if (reads_pivots(call)) {
    for (Index i = 0; i < call.pivots.rows(); ++i)
      own_pivots[i] = read_integer(signature_.argument(frame, pivots), cpu_.traits.width, i);
    if (!are_ordinary_pivots(call, own_pivots)) return leave(Reason::job);
  }
  const CallRecord record = offer(
      {call.routine, call, is_ordinary(call), cpu_.traits.count_threads(), cpu_.traits.identity},
      {});
  if (record.is_done) report_success(frame, call);
  return record;
}

// The CPU library must be able to take over.
bool LapackRoutine::has_workspace(const Frame& frame, const LapackArguments& arguments,
                                  const WorkspaceLengths& given) const {
  const WorkspaceLengths least = description_of(arguments.routine).least_workspace(arguments);
  if (given.reals < least.reals || given.integers < least.integers) return false;
  if (given.elements >= least.elements) return true;
  if (!least.less_may_do || given.elements < 1) return false;
  query_workspace(frame);
  const double best =
      read_scalar(signature_.argument(frame, work), arguments.routine.precision).real();
  return best >= 1 && static_cast<double>(given.elements) >= best;
}

void LapackRoutine::query_workspace(const Frame& frame) const {
  Frame::Integers words = frame.integers(signature_.words());
  words[signature_.position(lwork)] = address_of(&query_length);
  in_cpu_library([&] { frame.repeat(cpu_.routine.address, words); });
}

void LapackRoutine::report_success(const Frame& frame, const Lapack& call) const {
  const auto write = [&](LapackParameter array, Index index, Index value) {
    write_integer(signature_.argument(frame, array), cpu_.traits.width, index, value);
  };
  if (signature_.has(lwork)) query_workspace(frame);
  if (signature_.has(info)) write(info, 0, 0);
  for (Index i = 0; !call.is_given_pivots && i < call.pivots.rows(); ++i)
    write(pivots, i, pointer_to<Index>(call.pivots.address)[i]);
  if (!signature_.has(found)) return;
  const Index* counts = pointer_to<Index>(call.counts.address);
  const Index count = call.counts.elements() > 0 ? counts[0] : call.counted.count;
  write(found, 0, count);
  if (signature_.has(ihi)) write(ihi, 0, counts[1]);
  const Index vectors = call.finds_vectors() ? count : 0;
  for (Index vector = 0; signature_.has(ifail) && vector < vectors; ++vector)
    write(ifail, vector, 0);
  if (!signature_.has(isuppz)) return;
  // Like LAPACK, it gives supports only with all of the vectors. Any entry may be other than zero.
  for (Index vector = 0; vectors == call.order() && vector < call.order(); ++vector) {
    write(isuppz, 2 * vector, 1);
    write(isuppz, 2 * vector + 1, call.order());
  }
}

}  // namespace updraft
