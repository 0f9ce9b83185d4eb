#include "tests/support/lapack_checks.hpp"

namespace updraft::test {
namespace {

using enum Operation;

constexpr Index panel_width = 64;

std::vector<Index> pivots_of(const LapackCase& problem) {
  const Index* first = pointer_to<Index>(problem.call().pivots.address);
  return {first, first + problem.arguments.n};
}

}  // namespace

// In single precision, rounding would decide a close choice now and then.
TEST_CASE("An indefinite factorisation has the pivots of Bunch and Kaufman", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(100);
  for (const Routine routine : routines_of({sytrf, hetrf})) {
    if (!is_double(routine.precision)) continue;
    for (const Index n : {2, 3, 7, 20, 64, 65, testing_cuda() ? 300 : 131}) {
      for (const char uplo : {'L', 'U'}) {
        LapackCase problem(random, routine, n, n, [&](auto& given) { given.uplo = uplo; });
        problem.change_matrix([&](Dense& a) {
          a = any_matrix(random, routine.precision, n, n);
          // Without more digits there would be ties.
          for (Scalar& value : a.values)
            value *= 1 + 1e-9 * static_cast<double>(random.between(0, 999999));
          a = mirrored(a, Uplo::lower, routine.operation == hetrf);
        });
        require_right(engine, problem);
        CAPTURE(name_of(routine), n, uplo);
        CHECK(pivots_of(problem) == bunch_kaufman_pivots(problem.input().a, problem.call().uplo));
      }
    }
  }
}

TEST_CASE("A pivot of order 2 may straddle the end of every panel", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(101);
  for (const Routine routine : affordable_routines({sysv, hesv}, Precision::c)) {
    for (const Index n : {panel_width + 1, (testing_cuda() ? 17 : 2) * panel_width + 3}) {
      for (const char uplo : {'L', 'U'}) {
        LapackCase problem(random, routine, n, n, [&](auto& given) { given.uplo = uplo; });
        const auto row = [&](Index turn) { return uplo == 'L' ? turn : n - 1 - turn; };
        // After a single pivot, each row has its heavy element in the column of a distant partner.
        problem.change_matrix([&](Dense& a) {
          a = any_matrix(random, routine.precision, n, n);
          for (Index turn = 0; turn < n; ++turn)
            a(row(turn), row((n - turn) % n)) = static_cast<double>(8 * n);
          a = mirrored(a, Uplo::lower, routine.operation == hesv);
        });
        require_right(engine, problem);
        const std::vector<Index> pivots = pivots_of(problem);
        CHECK(pivots[row(0)] > 0);
        CHECK(std::ranges::count_if(pivots, [](Index pivot) { return pivot < 0; }) == n - 1);
      }
    }
  }
}

TEST_CASE("An indefinite matrix with a row of zeros is rejected untouched", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(102);
  for (const Routine routine : routines_of({sytrf, sysv, hetrf, hesv})) {
    for (const Index zero : {0, 4, 8}) {
      LapackCase problem(random, routine, 9, 9);
      problem.change_matrix([&](Dense& a) {
        for (Index i = 0; i < a.rows; ++i) a(i, zero) = a(zero, i) = 0;
      });
      require_rejected(engine, problem);
    }
  }
}

TEST_CASE("Indefinite factors with a singular block are rejected untouched", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(103);
  for (const Routine routine : routines_of({sytrs, sytri, hetrs, hetri})) {
    for (const bool is_pair : {false, true}) {
      LapackCase problem(random, routine, 4, 4, [](auto& given) { given.uplo = 'L'; });
      problem.change_input([&](LapackInput& input) {
        input.pivots = {1, is_pair ? -3 : 2, is_pair ? -3 : 3, 4};
        for (Index i = 0; i < 4; ++i) input.a(i, i) = 2;
        input.a(2, 1) = 2;
        if (!is_pair) input.a(2, 2) = 0;
      });
      require_rejected(engine, problem);
    }
  }
}

}  // namespace updraft::test
