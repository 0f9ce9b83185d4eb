#include "core/device_decorator.hpp"
#include "core/lapack/definiteness.hpp"
#include "tests/host_devices/wrong_results.hpp"
#include "tests/support/lapack_checks.hpp"

namespace updraft::test {
namespace {

using enum Operation;

const std::vector<Operation> iterating{syev,  syevd, syevr, syevx, sygv, sygvd,
                                       sygvx, gesdd, gesvd, gelsd, gelss};

void falsify_anywhere(Random& random, const SolverStep& step, const View& result) {
  const Index column = random.between(0, result.columns() - 1);
  // A Cholesky's upper half is not returned.
  const Index top = step.kind == SolverStep::Kind::cholesky ? column : 0;
  falsify(result, random.between(top, result.rows() - 1), column, 0.05);
}

/// One host device, whose matrix products are all off by a thousandth.
class InexactBackend final : public Backend {
 public:
  Status count_devices(int& count) override { return host_.count_devices(count); }
  Status open(int ordinal, Arithmetic arithmetic, Device*& device) override {
    const Status status = host_.open(ordinal, arithmetic, device);
    device = &device_.emplace(*device);
    return status;
  }
  Location locate(const View& operand) override { return host_.locate(operand); }

 private:
  struct InexactDevice final : DeviceDecorator {
    using DeviceDecorator::DeviceDecorator;

    Status compute(const Op& op, Address workspace) override {
      Op inexact = op;
      if (auto* product = std::get_if<Product>(&inexact)) product->alpha *= 1.001;
      return DeviceDecorator::compute(inexact, workspace);
    }
    Status around(DeviceCall /*call*/, const DeviceAction& action) override { return action(); }
  };

  HostBackend host_{{}};
  std::optional<InexactDevice> device_;
};

}  // namespace

TEST_CASE("A wrong element in any result of any decomposition never reaches the caller") {
  Random random(84);
  std::vector<Operation> operations{getrf, gesv,  potrf, posv,  geqrf, geqrt, geqp3, gelqf,
                                    orgqr, orglq, gels,  gelsy, qrdc2, qrls,  geev,  geevx};
  operations.insert(operations.end(), iterating.begin(), iterating.end());
  std::size_t which = 0;
  HostBackend backend({.falsify = [&](const SolverStep& step) {
    const std::vector<View> results = results_of(step);
    if (results.empty()) return;
    View result = results[which % results.size()];
    // What a QR factorisation has beyond these may be only probes.
    const Index columns = std::max<Index>(step.a.columns() - ThinProduct::columns, 1);
    if (step.kind == SolverStep::Kind::qr)
      result = result.slice(result == step.a ? 1 : 0, {0, std::min(columns, result.rows())});
    falsify_anywhere(random, step, result);
  }});
  Engine engine(on(backend));
  for (const Routine routine : routines_of(operations)) {
    for (which = 0; which < 6; ++which)
      require_rejected(engine, {random, routine, random.between(3, 9), random.between(3, 9)});
  }
}

// Some steps are not verified themselves, but only in what is made of them.
TEST_CASE("One wrong step among a routine's many is mended, or else the call is rejected") {
  Random random(92);
  Index steps_to_go = 0;
  HostBackend backend({.falsify = [&](const SolverStep& step) {
    const std::vector<View> results = results_of(step);
    if (!results.empty() && --steps_to_go == 0)
      falsify_anywhere(random, step, results[random.between(0, std::ssize(results) - 1)]);
  }});
  Engine engine(on(backend));
  for (const Routine routine : routines_of({geqp3, gelsd, gelss, gelsy, gesdd, sygvx, geevx})) {
    for (int trial = 0; trial < 3; ++trial) {
      const LapackCase original(random, routine, random.between(6, 14), random.between(4, 8));
      for (Index nth = 1; nth == 1 || steps_to_go <= 0; ++nth) {
        steps_to_go = nth;
        const LapackCase problem = original;  // NOLINT(performance-unnecessary-copy-initialization)
        CAPTURE(nth);
        require_right_or_rejected(engine, problem);
      }
    }
  }
}

TEST_CASE("A wrong Schur form never reaches the caller") {
  Random random(93);
  constexpr Index n = 5;
  Index place = 0;
  HostBackend backend({.falsify = [&](const SolverStep& step) {
    if (step.kind == SolverStep::Kind::general_eigenvectors)
      falsify(step.a, place % n, place / n, 0.05);
  }});
  Engine engine(on(backend));
  for (const Routine routine : routines_of({geevx})) {
    for (place = 0; place < n * n; ++place)
      require_rejected(engine, {random, routine, n, n, [](auto& given) { given.jobvr = 'V'; }});
  }
}

TEST_CASE("An eigenpair that is given twice, in place of another, never reaches the caller") {
  Random random(94);
  HostBackend backend({.falsify = [](const SolverStep& step) {
    if (step.kind != SolverStep::Kind::general_eigenvectors) return;
    Dense(step.v.slice(1, {0, 1})).store(step.v.slice(1, {1, 1}));
    Dense(step.list.slice(0, {0, 1})).store(step.list.slice(0, {1, 1}));
  }});
  Engine engine(on(backend));
  for (const Routine routine : routines_of({geev})) {
    LapackCase problem(random, routine, 6, 6);
    problem.change_matrix([](Dense& a) { a = mirrored(a, Uplo::lower); });
    require_rejected(engine, problem);
  }
}

TEST_CASE("An indefinite factorisation that has gone wrong never reaches the caller") {
  InexactBackend backend;
  Engine engine(on(backend));
  Random random(95);
  for (const Routine routine : routines_of({sytrf, sysv, hetrf, hesv})) {
    LapackCase problem(random, routine, 0, 80);
    problem.change_matrix([&](Dense& a) { a = any_matrix(random, routine.precision, 80, 80); });
    require_rejected(engine, problem);
  }
}

TEST_CASE("Wrong pivots never reach the caller") {
  Random random(85);
  for (const Index wrong : {Index{0}, Index{1}, Index{6}, Index{1} << 40}) {
    HostBackend backend({.falsify = [&](const SolverStep& step) {
      *pointer_to<Index>(step.list.address) = wrong;
    }});
    Engine engine(on(backend));
    LapackCase problem(random, {getrf, Precision::d}, 5, 5);
    problem.change_matrix([](Dense& a) { a(2, 0) = 100; });
    require_rejected(engine, problem);
  }
}

TEST_CASE(
    "A wrong result is redone on the device by each further method, with or without vectors") {
  Random random(86);
  for (const Routine routine : routines_of({syevd, syevr, gesdd, gesvd, gelsd, gelss})) {
    const LapackDescription::Methods& methods = description_of(routine).methods;
    for (int trial = 0; trial < 8; ++trial) {
      const LapackCase problem(random, routine, random.between(2, 9), random.between(2, 9));
      const Index further = methods.end() - std::ranges::find(methods, problem.call().method) - 1;
      Index wrong = random.between(1, further);
      // Each method has one step that iterates.
      HostBackend backend({.falsify = [&](const SolverStep& step) {
        if (step.iterates() && wrong-- > 0) falsify(results_of(step).front(), 0, 0, 0.01);
      }});
      Engine engine(on(backend));
      require_right(engine, problem);
      CHECK(wrong < 0);
    }
  }
}

TEST_CASE("Every method of a decomposition is right for any job and shape", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(87);
  const Index largest = testing_cuda() ? 70 : 9;
  for (const Routine routine : routines_of(iterating)) {
    for (const Method method : description_of(routine).methods) {
      for (int trial = 0; trial < 5; ++trial) {
        const LapackCase problem(random, routine, random.between(1, largest),
                                 random.between(1, largest));
        Lapack call = problem.call();
        call.method = method;
        CAPTURE(name_of(routine), method, call.a.rows(), call.a.columns(), call.finds_vectors());
        require_finished(engine.run(call));
        REQUIRE(problem.error() < most_error);
      }
    }
  }
}

TEST_CASE("Decompositions are right for a matrix of zeros or of ones", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(81);
  for (const Routine routine : routines_of({geqrf, geqrt, geqp3, gelqf, syevd, gesdd})) {
    for (const double value : {0.0, 1.0}) {
      LapackCase problem(random, routine, 70, 50);
      problem.change_matrix([&](Dense& a) { std::ranges::fill(a.values, value); });
      CAPTURE(value);
      require_right(engine, problem);
    }
  }
}

TEST_CASE("A Cholesky that would fail at once is seen to, and a sound one is not") {
  Random random(88);
  for (const Routine routine : routines_of({potrf, posv})) {
    for (int trial = 0; trial < 6; ++trial) {
      LapackCase problem(random, routine, 30, 30);
      CHECK_FALSE(is_plainly_indefinite(problem.call()));
      problem.change_matrix([&](Dense& a) {
        if (trial % 2 == 0) a(29, 29) = 0;
        if (trial % 2 == 1) a(2, 5) = a(5, 2) = 1.1 * std::sqrt(a(2, 2) * a(5, 5));
      });
      CHECK(is_plainly_indefinite(problem.call()));
    }
  }
  CHECK_FALSE(is_plainly_indefinite(LapackCase(random, {syevd}, 9, 9).call()));
}

TEST_CASE("The Cholesky of an exactly singular Gram matrix is nearly always left to the CPU",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(89);
  constexpr Index n = 60;
  int rejected = 0;
  for (int trial = 0; trial < 24; ++trial) {
    const Dense x = Dense::from(n, n - 1, [&](Index, Index) { return random.value(Precision::d); });
    LapackCase problem(random, {potrf}, n, n);
    problem.change_matrix([&](Dense& a) {
      a = Dense::from(n, n, [&](Index i, Index j) {
        Scalar sum = 0;
        for (Index p = 0; p < x.columns; ++p) sum += x(i, p) * x(j, p);
        return sum;
      });
    });
    rejected += engine.run(problem.call()).finished ? 0 : 1;
  }
  CHECK(rejected >= 21);
}

}  // namespace updraft::test
