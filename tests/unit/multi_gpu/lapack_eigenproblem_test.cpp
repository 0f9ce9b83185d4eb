#include "tests/support/lapack_checks.hpp"

namespace updraft::test {
namespace {

using enum Operation;

void with_both_sides(LapackArguments& given) { given.jobvl = given.jobvr = 'V'; }

/// With the eigenvalues 1 to 6, of which those in an interval are wanted.
LapackCase interval_case(Random& random, Routine routine, double lower, double upper) {
  LapackCase problem(random, routine, 6, 6, [](auto& given) { given.range = 'V'; });
  problem.change_input([](LapackInput& input) {
    const Dense mirror =
        Dense::from(6, 6, [](Index i, Index j) { return (i == j ? 1 : 0) - 1.0 / 3; });
    input.a = mirror * weighted(Dense::from(6, 1, [](Index i, Index) { return i + 1; }), mirror);
    input.b = Dense::identity(input.b.rows, input.b.rows);
  });
  problem.arguments.vl = lower;
  problem.arguments.vu = upper;
  return problem;
}

/// Makes A triangular outside the `active` rows and columns, and then hides that by interchanges.
void isolate_eigenvalues(Random& random, Dense& a, Range active) {
  for (Index j = 0; j < a.rows; ++j) {
    // Eigenvalues that lie apart keep the vectors well conditioned.
    a(j, j) = static_cast<double>(16 * a.rows * (j + 1));
    for (Index i = j + 1; i < a.rows; ++i) {
      if (j < active.begin || i >= active.end()) a(i, j) = 0;
    }
  }
  for (Index j = 1; j < a.rows; ++j) {
    const Index other = random.between(0, j);
    a.swap_rows(j, other);
    for (Index i = 0; i < a.rows; ++i) std::swap(a(i, j), a(i, other));
  }
}

/// A similarity by powers of two, up to 2 to the `most`.
void grade(Random& random, Dense& a, Index most) {
  for (Index j = 0; j < a.rows; ++j) {
    const double scale = std::exp2(random.between(0, most));
    for (Index i = 0; i < a.rows; ++i) {
      a(i, j) *= scale;
      a(j, i) /= scale;
    }
  }
}

}  // namespace

TEST_CASE("An interval gives the eigenvalues within it, be they none, one or all", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(120);
  struct Interval {
    double lower;
    double upper;
    Index count;
  };
  for (const Routine routine : routines_of({syevr, syevx, sygvx})) {
    for (const Interval interval : {Interval{-1, 0.5, 0},
                                    {2.25, 2.75, 0},
                                    {7, INFINITY, 0},
                                    {0.5, 1.5, 1},
                                    {5.5, 6.5, 1},
                                    {1.5, 4.5, 3},
                                    {-HUGE_VAL, HUGE_VAL, 6}}) {
      const LapackCase problem = interval_case(random, routine, interval.lower, interval.upper);
      CAPTURE(interval.lower, interval.upper);
      require_right(engine, problem);
      CHECK(*pointer_to<Index>(problem.call().counts.address) == interval.count);
    }
  }
}

TEST_CASE("An eigenvalue on the end of an interval is rejected untouched", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(121);
  for (const Routine routine : routines_of({syevr, syevx, sygvx})) {
    for (const double end : {1, 3, 6}) {
      CAPTURE(end);
      require_rejected(engine, interval_case(random, routine, end, 7));
      require_rejected(engine, interval_case(random, routine, 0, end));
    }
  }
}

TEST_CASE("A generalised problem whose B is not definite is rejected untouched", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(122);
  for (const Routine routine : routines_of({sygv, sygvd, sygvx})) {
    LapackCase problem(random, routine, 7, 7);
    problem.change_input([](LapackInput& input) { input.b(5, 5) = -1; });
    require_rejected(engine, problem);
  }
}

TEST_CASE("Balancing isolates eigenvalues at either end, and evens out a graded matrix",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(123);
  const Index n = testing_cuda() ? 70 : 9;
  for (const Routine routine : routines_of({geevx})) {
    for (const Range active : {Range{0, n}, {3, n - 3}, {0, n - 3}, {2, n - 5}, {4, 2}, {0, 1}}) {
      for (const Index grading : {0, 12}) {
        LapackCase problem(random, routine, n, n, grading > 0 ? with_both_sides : nullptr);
        problem.change_matrix([&](Dense& a) {
          isolate_eigenvalues(random, a, active);
          grade(random, a, grading);
        });
        CAPTURE(active.begin, active.count, grading);
        require_right(engine, problem);
        const Index* bounds = pointer_to<Index>(problem.call().counts.address);
        CHECK((bounds[0] == active.begin + 1 && bounds[1] == active.end()));
      }
    }
  }
}

TEST_CASE("The eigenvalues of a graded matrix are as accurate as those of the even one",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(124);
  for (const Routine routine : routines_of({geev})) {
    const LapackCase even(random, routine, 10, 10, with_both_sides);
    LapackCase graded = even;
    graded.change_matrix([&](Dense& a) { grade(random, a, 20); });
    require_right(engine, even);
    require_right(engine, graded);
    const Dense expected(even.call().list);
    const Dense found(graded.call().list);
    const double tolerance = (is_double(routine.precision) ? 1e-13 : 1e-5) * expected.norm();
    for (const Scalar value : expected.values) {
      CHECK(std::ranges::any_of(found.values,
                                [&](Scalar own) { return std::abs(own - value) < tolerance; }));
    }
  }
}

TEST_CASE("A real matrix may have only conjugate pairs, or only real eigenvalues", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(125);
  for (const Routine routine : routines_of({geev, geevx})) {
    if (is_complex(routine.precision)) continue;
    for (const double sign : {1, -1}) {
      LapackCase problem(random, routine, 8, 8, with_both_sides);
      problem.change_matrix([&](Dense& a) { a = a - sign * transposed(a); });
      require_right(engine, problem);
      CHECK(std::ranges::count(Dense(problem.call().extras[2]).values, 0.0) == (sign > 0 ? 0 : 8));
    }
  }
}

TEST_CASE("A general matrix with equal eigenvalues is right or rejected, even if defective",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(126);
  for (const Routine routine : routines_of({geev, geevx})) {
    // Zeros, the identity, Jordan blocks, and ones.
    for (const auto& parts : {std::array{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {2, 1, 0}, {1, 1, 1}}) {
      LapackCase problem(random, routine, 6, 6, with_both_sides);
      problem.change_matrix([&](Dense& a) {
        a = Dense::from(6, 6, [&](Index i, Index j) {
          return parts[i == j ? 0 : i + 1 == j ? 1 : 2];
        });
      });
      CAPTURE(parts);
      require_right_or_rejected(engine, problem);
    }
  }
}

TEST_CASE("The vectors of a repeated eigenvalue span its space, on both sides", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(128);
  for (const Routine routine : routines_of({geev})) {
    for (const Index n : {5, 24}) {
      LapackCase problem(random, routine, n, n, with_both_sides);
      const Dense v = any_matrix(random, routine.precision, n, 1);
      problem.change_matrix([&](Dense& a) { a = Dense::identity(n, n) - v * adjoint(v); });
      require_right(engine, problem);
      CAPTURE(name_of(routine), n);
      for (const View& vectors : {problem.call().left, problem.call().right})
        CHECK(singular_values(Dense(vectors))(n - 1, 0).real() > 1e-4);
    }
  }
}

TEST_CASE("Balancing is right where a row is longer than a team has threads", "[device]") {
  if (!testing_cuda()) skip("Host devices are too slow, and their teams have no threads.");
  Engine engine(on(backend_under_test(), {0}));
  Random random(127);
  constexpr Index n = 1040;
  for (const Precision precision : {Precision::d, Precision::c}) {
    LapackCase problem(random, {geevx, precision}, n, n, with_both_sides);
    problem.change_matrix([&](Dense& a) {
      isolate_eigenvalues(random, a, {4, n - 9});
      grade(random, a, 6);
    });
    require_right(engine, problem);
  }
}

}  // namespace updraft::test
