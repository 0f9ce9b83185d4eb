// QR, and the least squares that rest on it.

#include "tests/support/lapack_checks.hpp"

namespace updraft::test {
namespace {

using enum Operation;

void with_full_rank(LapackArguments& given) { given.k = std::min(given.m, given.n); }

/// Leaves under `share` of column `j` outside the span of the first two.
void make_dependent(Dense& a, Index j, double share) {
  for (Index i = 0; i < a.rows; ++i) a(i, j) = a(i, 0) - 2.0 * a(i, 1) + share * a(i, j);
}

/// Makes the columns orthogonal and of length 1, except that the last has `length`.
void make_orthogonal(Dense& a, double length) {
  a = Dense::identity(a.rows, a.columns);
  a(a.columns - 1, a.columns - 1) = length;
  const Dense v = Dense::from(a.rows, 1, [](Index i, Index) { return i + 1; });
  a = a - (2 / std::pow(v.norm(), 2)) * v * (adjoint(v) * a);
}

}  // namespace

TEST_CASE("Reflectors are right where they take several blocks, from either side",
          "[device][huge]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(110);
  const Index k = testing_cuda() ? 520 : 260;
  for (const Routine routine : affordable_routines({ormqr, gemqrt}, Precision::c)) {
    for (const char side : {'L', 'R'}) {
      for (const char trans : {'N', is_complex(routine.precision) ? 'C' : 'T'}) {
        require_right(engine, {random, routine, side == 'L' ? k + 2 : 3, side == 'L' ? 3 : k + 2,
                               [&](LapackArguments& given) {
                                 given.side = side;
                                 given.trans = trans;
                                 given.k = k;
                                 given.nb = random.pick({7, 32, 130});
                               }});
      }
    }
  }
  // Blocks that do not divide 256, and one that is wider.
  for (const Routine routine : affordable_routines({geqrt}, Precision::s)) {
    for (const Index nb : {3, 258})
      require_right(engine, {random, routine, k + 2, k, [&](auto& given) { given.nb = nb; }});
  }
}

TEST_CASE("Column pivoting takes the longest column first, whatever the shape, grading or rank",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(111);
  const Index n = testing_cuda() ? 280 : 12;
  for (const Routine routine : routines_of({geqp3})) {
    // The pivots of a tall matrix come from its R. The widest has more columns than there are
    // teams.
    for (const auto& shape : {std::array{3 * n, n}, {n + 1, n}, {n / 2, n}, {3, 2100}}) {
      for (const Index rank : {shape[1], n / 3}) {
        LapackCase problem(random, routine, shape[0], shape[1]);
        problem.change_matrix([&](Dense& a) {
          a = Dense::from(a.rows, a.columns, [&](Index i, Index j) {
            return j == 1 ? 0 : a(i, j % rank) * std::exp2(-(j * 7 % 11));
          });
        });
        require_right(engine, problem);
      }
    }
  }
}

TEST_CASE("Of columns that are exactly as long, pivoting takes the first", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(112);
  for (const Index m : {6, 20}) {
    LapackCase problem(random, {geqp3}, m, 6);
    problem.change_matrix([](Dense& a) { a = Dense::identity(a.rows, a.columns); });
    require_right(engine, problem);
    const Index* origins = pointer_to<Index>(problem.call().pivots.address);
    CHECK(std::is_sorted(origins, origins + 6));
  }
}

TEST_CASE("Least squares finds the rank and the shortest solution, tall or wide", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(113);
  const Index n = testing_cuda() ? 140 : 8;
  for (const Routine routine : routines_of({gelsd, gelss, gelsy})) {
    for (const auto& shape : {std::array{2 * n, n}, {n, n}, {n, 2 * n}}) {
      for (const Index rank : {Index{1}, n - 1, n}) {
        const LapackCase problem(random, routine, shape[0], shape[1], [&](LapackArguments& given) {
          given.k = rank;
          given.nrhs = random.pick({Index{1}, 2 * n + 1});
        });
        require_right(engine, problem);
        CHECK(*pointer_to<Index>(problem.call().counts.address) == rank);
      }
    }
  }
}

TEST_CASE("RCOND decides whether a small singular value counts", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(114);
  for (const Routine routine : routines_of({gelsd, gelss, gelsy})) {
    for (const double rcond : {0.009, 0.011}) {
      LapackCase problem(random, routine, 9, 6);
      problem.change_matrix([](Dense& a) { make_orthogonal(a, 0.01); });
      problem.arguments.rcond = rcond;
      CAPTURE(name_of(routine), rcond);
      require_finished(engine.run(problem.call()));
      const bool counts = rcond < 0.01;
      CHECK(*pointer_to<Index>(problem.call().counts.address) == (counts ? 6 : 5));
      CHECK((Dense(problem.call().b.block({5, 1}, {0, 1})).norm() > 1e-2) == counts);
    }
  }
}

TEST_CASE("Least squares with a rank that rounding would decide is rejected untouched",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(115);
  for (const Routine routine : routines_of({gels, gelsd, gelss, gelsy})) {
    for (const bool is_wide : {false, true}) {
      for (const bool is_zero : {false, true}) {
        LapackCase problem(random, routine, is_wide ? 7 : 12, is_wide ? 12 : 7, with_full_rank);
        problem.arguments.rcond = random.pick({-1.0, 0.0, 1e-17});
        problem.change_matrix([&](Dense& a) {
          Dense tall = (is_zero ? 0.0 : 1.0) * as_read(a, is_wide ? 'C' : 'N');
          make_dependent(tall, 4, 0);
          a = as_read(tall, is_wide ? 'C' : 'N');
        });
        require_rejected(engine, problem);
      }
    }
  }
}

TEST_CASE("Least squares with a singular value on the threshold is rejected untouched",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(116);
  for (const Routine routine : routines_of({gelsd, gelss, gelsy})) {
    LapackCase problem(random, routine, 9, 6);
    problem.change_matrix([](Dense& a) { make_orthogonal(a, 0.01); });
    problem.arguments.rcond = 0.01;
    require_rejected(engine, problem);
  }
}

TEST_CASE("R's QR reflects a column that needs no reflector, as LINPACK does", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(117);
  for (const Routine routine : routines_of({qrdc2, qrls})) {
    for (const Index m : {1, 4, 6, 9}) {
      for (const Index triangular_columns : {1, 3, 6}) {
        LapackCase problem(random, routine, m, 6);
        problem.change_matrix([&](Dense& a) {
          for (Index j = 0; j < std::min(triangular_columns, m); ++j) {
            for (Index i = j; i < m; ++i) a(i, j) = i > j ? 0 : random.pick({-50, 50});
          }
        });
        require_right(engine, problem);
      }
    }
  }
}

TEST_CASE("R's QR is rejected untouched if R would move a column, or might", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(118);
  for (const Routine routine : routines_of({qrdc2, qrls})) {
    for (const Index m : {6, 20}) {
      for (const double tolerance : {1e-11, 1e-7, 1e-3}) {
        for (const double share : {0.0, tolerance / 2, tolerance}) {
          LapackCase problem(random, routine, m, 6);
          problem.arguments.rcond = tolerance;
          problem.change_matrix([&](Dense& a) { make_dependent(a, random.between(2, 5), share); });
          require_rejected(engine, problem);
        }
      }
      LapackCase problem(random, routine, m, 6);
      problem.change_matrix([&](Dense& a) { std::fill_n(&a(0, 5), m, 0); });
      require_rejected(engine, problem);
    }
  }
}

// R's tolerance is a share of each column's own length.
TEST_CASE("R's QR takes columns of very different lengths", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(119);
  for (const Routine routine : routines_of({qrdc2, qrls})) {
    LapackCase problem(random, routine, 20, 6);
    problem.change_matrix([](Dense& a) {
      for (Index i = 0; i < a.rows; ++i) a(i, 3) *= 0x1p-40;
    });
    require_right(engine, problem);
  }
}

}  // namespace updraft::test
