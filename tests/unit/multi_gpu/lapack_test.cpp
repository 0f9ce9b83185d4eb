#include <sys/mman.h>

#include "core/imagined.hpp"
#include "multi_gpu/plan/split.hpp"
#include "tests/support/lapack_checks.hpp"

namespace updraft::test {
namespace {

using enum Operation;

/// Those that a device does for the call when none fails.
Index count_operations(const LapackCase& original) {
  const LapackCase problem = original;  // NOLINT(performance-unnecessary-copy-initialization)
  HostBackend backend({});
  Engine engine(on(backend));
  require_finished(engine.run(problem.call()));
  return backend.operations;
}

}  // namespace

TEST_CASE("Every routine of LAPACK is right for any job and shape, and writes only its outputs",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(71);
  REQUIRE(lapack_routines().size() == 170);
  for (const Routine routine : lapack_routines()) {
    for (int trial = 0; trial < 12; ++trial)
      require_right(engine, {random, routine, random.between(1, 14), random.between(1, 14)});
  }
}

TEST_CASE("LAPACK is right where triangles cross the link in strips, and are solved in blocks",
          "[device][huge]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(72);
  for (const Routine routine : lapack_routines()) {
    // Host devices are slow at these, and one is enough for their strips and blocks.
    const bool iterates =
        description_of(routine).methods.size() > 1 || takes(routine, LapackParameter::jobvl);
    if (testing_cuda() ||
        (iterates ? name_of(routine) == "dsygvd" : routine.precision == Precision::c))
      require_right(engine, {random, routine, random.between(129, 150), random.between(129, 150)});
    if (testing_cuda())
      require_right(engine, {random, routine, random.between(257, 270), random.between(257, 270)});
  }
}

TEST_CASE("Inverses are right where they are found in bands of rows", "[device][huge]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(90);
  for (const Routine routine : routines_of({trtri, getri, potri, sytri, hetri})) {
    if (!testing_cuda() && name_of(routine) != "strtri") continue;
    for (const char uplo : {'L', 'U'})
      require_right(engine, {random, routine, 0, 1030, [&](auto& given) { given.uplo = uplo; }});
  }
}

TEST_CASE("A matrix that is not finite or is badly scaled is rejected untouched", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(73);
  for (const Routine routine : lapack_routines()) {
    const double tiny = is_double(routine.precision) ? 1e-160 : 1e-20;
    for (const double factor : {double{NAN}, double{INFINITY}, tiny, 1 / tiny}) {
      // Reflectors have no scale.
      if (is_one_of(routine, {orgqr, orglq, ormqr, gemqrt}) && std::isfinite(factor)) continue;
      LapackCase problem(random, routine, 9, 7);
      problem.change_matrix([&](Dense& a) {
        for (Scalar& value : a.values) value *= std::isfinite(factor) ? factor : 1;
        if (!std::isfinite(factor)) a(a.rows - 1, 0) = a(0, a.columns - 1) = factor;
      });
      CAPTURE(factor);
      require_rejected(engine, problem);
    }
  }
}

TEST_CASE("A second matrix that is not finite is rejected untouched", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(91);
  for (const Routine routine : lapack_routines()) {
    if (!takes(routine, LapackParameter::b)) continue;
    LapackCase problem(random, routine, 9, 7);
    problem.change_input(
        [&](LapackInput& input) { input.b.values.back() = random.coin() ? NAN : INFINITY; });
    require_rejected(engine, problem);
  }
}

TEST_CASE(
    "A matrix that is singular or indefinite, if only but for rounding, is rejected untouched",
    "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(74);
  for (const Routine routine : routines_of({getrf, gesv, potrf, posv, sytrf, sysv, hetrf, hesv})) {
    for (int trial = 0; trial < 20; ++trial) {
      const Index n = random.between(4, 40);
      const Index twin = random.between(1, n - 1);
      LapackCase problem(random, routine, n, n);
      problem.change_matrix([&](Dense& a) {
        for (Index i = 0; i < n; ++i) a(i, twin) = a(i, 0) * 3.0;
        for (Index j = 0; j < n; ++j) a(twin, j) = a(0, j) * 3.0;
      });
      require_rejected(engine, problem);
    }
  }
  for (const Routine routine :
       routines_of({potrf, posv, getrs, getri, potrs, potri, trtrs, trtri, gecon, pocon, trcon})) {
    LapackCase problem(random, routine, 6, 6, [](auto& given) { given.diag = 'N'; });
    problem.change_matrix([&](Dense& a) {
      for (Index i = 0; i < a.rows; ++i) a(i, i) = 40;
      a(4, 4) = is_given_factors(routine) ? 0 : -1;
    });
    require_rejected(engine, problem);
  }
}

TEST_CASE("The SVD of a matrix of any condition or rank is accurate, or else rejected",
          "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(75);
  const Index n = testing_cuda() ? 96 : 12;
  for (const Routine routine : routines_of({gesdd, gesvd})) {
    for (const Index rank : {Index{1}, n / 2, n - 1, n}) {
      LapackCase problem(random, routine, n + random.between(-3, 3), n);
      const double least = is_double(routine.precision) ? 1e-15 : 1e-7;
      problem.change_matrix([&](Dense& a) {
        a = Dense::from(a.rows, n, [&](Index i, Index j) {
          return a(i, j % rank) * std::pow(least, static_cast<double>(j) / static_cast<double>(n));
        });
      });
      CAPTURE(rank);
      require_right_or_rejected(engine, problem);
    }
  }
}

// On a GPU, the fastest method gives these up, and the stable one takes over.
TEST_CASE("The SVD of an evenly scaled matrix of any rank is accurate", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(83);
  const Index n = testing_cuda() ? 96 : 12;
  for (const Routine routine : routines_of({gesdd, gesvd})) {
    for (const Index rank : {Index{1}, n / 2, n - 1}) {
      LapackCase problem(random, routine, n + random.between(-3, 3), n);
      problem.change_matrix([&](Dense& a) {
        a = Dense::from(a.rows, n, [&](Index i, Index j) { return a(i, j % rank); });
      });
      CAPTURE(rank);
      require_right(engine, problem);
    }
  }
}

TEST_CASE("An SVD that is ill-conditioned but evenly scaled is not rejected", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(79);
  for (const Precision precision : {Precision::d, Precision::z}) {
    for (int trial = 0; trial < 4; ++trial) {
      LapackCase problem(random, {gesdd, precision}, 20, 16);
      problem.change_matrix([](Dense& a) {
        for (Index i = 0; i < a.rows; ++i) a(i, 1) = a(i, 0) + 1e-8 * a(i, 1);
      });
      require_right(engine, problem);
    }
  }
}

TEST_CASE("A graded matrix is left to the CPU, which keeps its small values", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(80);
  for (const Routine routine :
       routines_of({syev, syevd, syevr, syevx, gesdd, gesvd, gelsd, gelss})) {
    // Least squares looks only at the longer lines of a matrix.
    LapackCase problem(random, routine, takes(routine, LapackParameter::nrhs) ? 13 : 8, 12);
    const double step = is_double(routine.precision) ? 10 : 3;
    problem.change_matrix([&](Dense& a) {
      a = Dense::from(a.rows, a.columns, [&](Index i, Index j) {
        return (a(i, j) + 4.0) * std::pow(step, i + j - 11);
      });
    });
    require_rejected(engine, problem);
  }
}

TEST_CASE("LAPACK is right where columns are padded on the device", "[.large]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(82);
  for (const Routine routine : routines_of({gesv, getri, posv, potri, geqrf, orgqr})) {
    if (!is_complex(routine.precision)) require_right(engine, {random, routine, 531, 523});
  }
}

TEST_CASE("LAPACK keeps full precision, whatever the user allows for products", "[device]") {
  EngineOptions options = on(backend_under_test(), {0});
  options.pool.arithmetic.single = Arithmetic::Single::bf16;
  Engine engine(std::move(options));
  Random random(76);
  require_right(engine, {random, {potri, Precision::s}, 24, 24});
}

TEST_CASE("LAPACK takes one device, sends a triangle alone, and declines what does not fit") {
  HostBackend backend({.devices = 8});
  Engine engine(on(backend, {}, 8 * mebibyte));
  Random random(77);
  const LapackCase problem(random, {potrf, Precision::s}, 0, 390);
  require_finished(engine.run(problem.call()));
  REQUIRE(backend.devices.size() == 1);
  CHECK(backend.devices[0].bytes_up < problem.call().a.bytes() * 7 / 10);
  CHECK(backend.devices[0].bytes_down == backend.devices[0].bytes_up);

  Engine small(on(backend, {}, 20 * kibibyte));
  for (const Index n : {40, 60}) {  // The first fits, but not with the solver's workspace.
    const LapackCase large(random, {getrf, Precision::d}, n, n);
    const Outcome outcome = small.run(large.call());
    CHECK((!outcome.finished && outcome.reason == Reason::memory && large.is_intact(true)));
  }
}

TEST_CASE("After any failure, a call to LAPACK is finished by another device or has its input") {
  Random random(78);
  int partial_writes = 0;
  for (const Routine routine : lapack_routines()) {
    if (routine.precision != Precision::z && !routine.belongs_to_r()) continue;
    // With a rank of 3, or an interval, the device first finds that it has miscounted.
    const LapackCase original(random, routine, 7, 5, [&](LapackArguments& given) {
      given.k = given.nb = 3;
      given.jobz = given.jobvl = 'V';
      if (routine.operation == sygvx) given.range = 'V';
    });
    const Index operations = count_operations(original);
    for (HostOptions host : {HostOptions{}, HostOptions{.devices = 2}}) {
      // Only the last operations write to the caller, so the others may be sampled.
      const Index first_late = operations * 7 / 8 - 12;
      const auto next = [&] {
        return host.fail_at >= first_late
                   ? host.fail_at + host.devices
                   : std::min(host.fail_at + 1 + operations * host.devices / 16, first_late);
      };
      for (host.fail_at = 1;; host.fail_at = next()) {
        HostBackend backend(host);
        Engine engine(on(backend));
        const LapackCase problem = original;  // NOLINT(performance-unnecessary-copy-initialization)
        const Outcome outcome = engine.run(problem.call());
        CAPTURE(name_of(routine), host.devices, host.fail_at);
        REQUIRE(outcome.finished == (host.devices == 2 || backend.operations < host.fail_at));
        REQUIRE((outcome.finished ? problem.error() < most_error : problem.is_intact(false)));
        const bool is_partial = !outcome.finished && engine.wrote_output();
        REQUIRE((!is_partial || host.fail_at > first_late));
        partial_writes += is_partial ? 1 : 0;
        if (backend.operations < host.fail_at) break;
      }
    }
  }
  CHECK(partial_writes > 0);
}

TEST_CASE("Recovery restores right-hand sides without writing to factors in read-only memory",
          "[huge]") {
  constexpr Index n = 4;
  // The ring cannot hold them all, so some have gone home before the last are asked for.
  std::vector<Scalar> b((Pipeline::ring_bytes + 8 * mebibyte) / sizeof(Scalar), 1);
  HostBackend backend({.fail_after_bytes_down = Pipeline::ring_bytes + 4 * mebibyte});
  void* memory =
      mmap(nullptr, mebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const View root = View::matrix(address_of(memory), Precision::z, n, n, n);
  Dense::from(n, n, [](Index i, Index j) { return i == j ? 2 : 0; }).store(root);
  REQUIRE(mprotect(memory, mebibyte, PROT_READ) == 0);
  Engine engine(on(backend));
  const Lapack call{.routine = {potrs, Precision::z},
                    .a = root,
                    .b = View::matrix(address_of(b.data()), Precision::z, n, std::ssize(b) / n, n),
                    .uplo = Uplo::lower,
                    .solves = true};
  REQUIRE((!engine.run(call).finished && engine.wrote_output()));
  CHECK(std::ranges::count(b, 1.0) == std::ssize(b));
  munmap(memory, mebibyte);
}

TEST_CASE("No result of LAPACK goes home before the last check, and every product is in full") {
  for (const Routine routine : lapack_routines()) {
    CAPTURE(name_of(routine));
    const Schedule schedule =
        split(imagined_lapack(routine, 300, 300, 7), std::array{DeviceBudget{unlimited}})
            .value_or(Schedule(1));
    const std::vector<Step>& steps = schedule[0].steps();
    REQUIRE((!steps.empty() && std::ranges::any_of(steps, is_judged, &Step::op)));
    CHECK(schedule[0].downloads().at(0).after.steps == std::ssize(steps));
    CHECK(std::ranges::all_of(steps, [](const Step& step) {
      const auto* product = std::get_if<Product>(&step.op);
      return product == nullptr || product->in_full;
    }));
  }
}

}  // namespace updraft::test
