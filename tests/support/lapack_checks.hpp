#pragma once

#include "tests/support/backend_under_test.hpp"
#include "tests/support/blas_case.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/lapack_case.hpp"

namespace updraft::test {

/// LAPACK's own testers allow 30.
constexpr double most_error = 20;

/// In all precisions on a GPU. Host devices, whose kernels are slow, take only one.
inline std::vector<Routine> affordable_routines(const std::vector<Operation>& operations,
                                                Precision on_host) {
  std::vector<Routine> routines = routines_of(operations);
  std::erase_if(routines,
                [&](Routine routine) { return !testing_cuda() && routine.precision != on_host; });
  return routines;
}

enum class Expected : std::uint8_t { right, rejected, either };

inline void require_outcome(Engine& engine, const LapackCase& problem, Expected expected) {
  const LapackArguments& given = problem.arguments;
  CAPTURE(name_of(given.routine), given.m, given.n, given.k, given.nb, given.nrhs, given.uplo,
          given.jobz, given.jobu, given.jobvt, given.jobvl, given.jobvr, given.side, given.trans,
          given.diag, given.itype, given.range, given.rcond);
  const Outcome outcome = engine.run(problem.call());
  if (expected == Expected::right || (expected == Expected::either && outcome.finished)) {
    require_finished(outcome);
    const Residual worst = problem.worst_residual();
    CAPTURE(worst.name);
    REQUIRE(worst.size < most_error);
  } else {
    REQUIRE((!outcome.finished && outcome.reason == Reason::numerical));
    REQUIRE(problem.is_intact(true));
    REQUIRE_FALSE(engine.devices()[0].is_retired());
  }
}

inline void require_right(Engine& engine, const LapackCase& problem) {
  require_outcome(engine, problem, Expected::right);
}

inline void require_rejected(Engine& engine, const LapackCase& problem) {
  require_outcome(engine, problem, Expected::rejected);
}

inline void require_right_or_rejected(Engine& engine, const LapackCase& problem) {
  require_outcome(engine, problem, Expected::either);
}

}  // namespace updraft::test
