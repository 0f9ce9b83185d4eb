#include <regex>

#include "shim/lapack/signature.hpp"
#include "tests/support/backend_under_test.hpp"
#include "tests/support/blas_case.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {
namespace {

/// The callers' own products would take far longer on a device than what is being tested.
Environment lapack_forced(Environment settings = {}) {
  settings.insert(
      {{"UPDRAFT_MODE", "auto"}, {"UPDRAFT_THRESHOLDS", "lapack=always,blas=never,level2=never"}});
  return settings;
}

/// Over reference BLAS, since some builds of OpenBLAS fail a few of the tests by themselves.
Environment over_reference(Environment settings = {}) {
  settings.emplace("LD_LIBRARY_PATH", outside("lapack") + ":" + outside("netlib"));
  return settings;
}

Run run_tester(Precision precision, const std::string& program, const std::string& input) {
  return run_preloaded(
      {outside("lapack/" + program + precision_letters[static_cast<int>(precision)])},
      over_reference(lapack_forced()), contents(outside("lapack/" + input)));
}

/// The `tested` routines, by their real names, must have been offloaded.
void check_offloaded(const Run& run, Precision precision, const std::vector<Operation>& tested) {
  REQUIRE((run.status == 0 && !mentions(run.err, "updraft")));
  for (const Routine routine : routines_of(tested)) {
    if (routine.precision != precision) continue;
    // The rest are the testers' invalid, empty, singular and extremely scaled cases.
    const Calls calls = run.routines.at(name_of(routine));
    CAPTURE(name_of(routine), calls);
    CHECK(calls.gpu > (calls.cpu + calls.gpu) / (routine.operation == Operation::geevx ? 20 : 6));
  }
  for (const auto& [reason, calls] : run.cpu_reasons)
    CHECK(mentions("invalid degenerate numerical job threshold", reason));
}

void check_tester(Precision precision, const std::string& program, const std::string& input,
                  Index passes, const std::vector<Operation>& tested) {
  const Run run = run_tester(precision, program, input);
  CAPTURE(input, run.out, run.err);
  CHECK_FALSE(std::regex_search(run.out, std::regex(R"(fail|FAIL|ABANDON|\*\*\*)")));
  CHECK(occurrences(run.out, "passed the") == passes);
  check_offloaded(run, precision, tested);
}

Run run_python_script(const std::string& name, const char* order) {
  return run_preloaded(
      {outside("python/bin/python"), "-B", built("tests/programs/python/" + name), order},
      lapack_forced());
}

}  // namespace

TEST_CASE("LAPACK's testers of linear systems pass with offload forced", "[device]") {
  using enum Operation;
  const Precision precision = GENERATE(Precision::s, Precision::d, Precision::c, Precision::z);
  check_tester(precision, "xlintst",
               precision_letters[static_cast<int>(precision)] + std::string("test.in"),
               is_complex(precision) ? 110 : 86,
               {getrf,  getrs, gesv,  getri, potrf, potrs, posv,  potri, sytrf, sytrs, sysv,
                sytri,  hetrf, hetrs, hesv,  hetri, trtrs, trtri, geqrf, orgqr, ormqr, geqrt,
                gemqrt, geqp3, gelqf, orglq, gels,  gelsd, gelss, gelsy, gecon, pocon, trcon});
}

TEST_CASE("LAPACK's testers of eigenvalues pass with offload forced", "[device]") {
  using enum Operation;
  const Precision precision = GENERATE(Precision::s, Precision::d, Precision::c, Precision::z);
  for (const char* input : {"sep.in", "se2.in"})
    check_tester(precision, "xeigtst", input, 11, {syev, syevd, syevr, syevx});
  check_tester(precision, "xeigtst",
               precision_letters[static_cast<int>(precision)] + std::string("sg.in"), 3,
               {sygv, sygvd, sygvx});
}

// Tests 5 to 8 of geevx want the same bits with and without condition numbers, which only the CPU
// computes.
TEST_CASE("LAPACK's testers of general eigenproblems pass with offload forced", "[device]") {
  const Precision precision = GENERATE(Precision::s, Precision::d, Precision::c, Precision::z);
  const Run run = run_tester(precision, "xeigtst",
                             precision_letters[static_cast<int>(precision)] + std::string("ed.in"));
  CAPTURE(run.out, run.err);
  CHECK(occurrences(run.out, "passed the") >= 7);
  CHECK(occurrences(run.out, R"(test\( ?[0-9]+\)=)") ==
        occurrences(run.out, R"(BALANC='B'.*test\( [5-8]\)=)"));
  CHECK_FALSE(std::regex_search(run.out, std::regex(R"(INFO|ABANDON|\*\*\*)")));
  check_offloaded(run, precision, {Operation::geev, Operation::geevx});
}

TEST_CASE("LAPACK's testers of the SVD pass with offload forced", "[device]") {
  check_tester(GENERATE(Precision::s, Precision::d, Precision::c, Precision::z), "xeigtst",
               "svd.in", 16, {Operation::gesdd, Operation::gesvd});
}

TEST_CASE("Every routine of LAPACK is exported in every Fortran spelling") {
  const auto exported = exports_of(built("libupdraft.so"));
  for (const Routine routine : lapack_routines()) {
    for (const std::string vendor : {"", "scipy_"}) {
      for (const char* suffix : {"_", "_64_"})
        CHECK(exported.contains(vendor + name_of(routine) + suffix) ==
              (!routine.belongs_to_r() || vendor + suffix == "_"));
    }
  }
}

TEST_CASE("A frame has room for the arguments of every routine of LAPACK") {
  for (const Routine routine : lapack_routines())
    CHECK(LapackSignature(routine).words() <= Frame::most_integers);
}

TEST_CASE("A program with BLAS alone finds no LAPACK under the preload") {
  const Run run = run_preloaded({"probing_without_lapack"}, over_reference());
  CHECK(run.status == 0);
  CHECK(mentions(run.out, "dgetrf_ 0 0\nzheevd_64_ 0 0\n9\n"));
}

TEST_CASE("Pivots have the caller's width, however it came by its LAPACK", "[device]") {
  const Routines once{{"dgesv", {0, 1}}};
  for (const auto& [program, settings] : {std::pair{"lapack_program", Environment{}},
                                          {"lapack_program", over_reference()},
                                          {"wide_lapack_program", {}},
                                          {"lapack_relinked", {{"LD_PRELOAD", ""}}},
                                          {"lapacke_program", {}}}) {
    CAPTURE(program);
    const Run run = run_preloaded({program}, settings);
    require_success(run);
    CHECK(run.routines == once);
  }
}

TEST_CASE("A program sees the same workspace advice, pivots and failures on either route",
          "[device]") {
  const std::vector command{outside("python/bin/python"),
                            built("tests/programs/python/lapack.py").string()};
  const Run alone = run_preloaded(command, {{"LD_PRELOAD", ""}});
  const Run run = run_preloaded(command);
  CAPTURE(run.err);
  REQUIRE((alone.status == 0 && run.status == 0));
  CHECK(run.out == alone.out);
  CHECK(run.err.empty());
  CHECK(run.cpu_reasons == Reasons{{"numerical", 32}});
  CHECK(run.routines.at("zgeqrf") == Calls{0, 1});
  CHECK(run.routines.at("ssyevr") == Calls{0, 1});
  CHECK(run.routines.at("zhegvx") == Calls{1, 1});
  CHECK(run.routines.at("dgesv") == Calls{1, 1});
}

TEST_CASE("A call to LAPACK that does not fit runs on the CPU, whose products are still offloaded",
          "[device]") {
  const Run run =
      run_preloaded({"lapack_program"}, over_reference({{"UPDRAFT_GPU_MEMORY", "64KiB"}}));
  require_success(run);
  CHECK(run.routines.at("dgesv") == Calls{1, 0});
  CHECK(run.cpu_reasons.at("memory") > 0);
  CHECK(run.routines.at("dgemm").gpu > 0);
}

TEST_CASE("Awkward matrices are decomposed rightly, and nearly all on the GPU", "[device]") {
  const Run run = run_python_script("awkward_matrices.py", testing_cuda() ? "500" : "24");
  require_success(run);
  for (const auto& [routine, calls] : run.routines) {
    CAPTURE(routine, calls);
    if (routine_named(routine).value_or(Routine{}).is_lapack()) CHECK(calls.gpu > 3 * calls.cpu);
  }
}

TEST_CASE("What a GPU computes agrees with the CPU's LAPACK, and is accepted by it", "[device]") {
  using enum Operation;
  const Run run = run_python_script("beside_the_cpu.py", testing_cuda() ? "300" : "24");
  require_success(run);
  CHECK_FALSE(run.cpu_reasons.contains("numerical"));
  for (const Routine routine : routines_of({gelsd, gelss, gelsy, geqp3, sytrf, sysv, sytri, hetrf,
                                            geev, syevr, syevx, gecon, pocon, trcon}))
    CHECK(run.routines.at(name_of(routine)).gpu > 0);
}

TEST_CASE("tgsyl, which reads the workspace of gecon, estimates as it does alone", "[device]") {
  const std::vector<std::string> command{outside("python/bin/python"), "-c", R"(
import ctypes as c, numpy as np
a, b, d, e, x, y = (m.T for m in np.tril(np.random.default_rng(1).random((6, 3, 3))))
scale, dif, work = np.zeros(1), np.zeros(1), np.zeros(99)
three, at = c.byref(c.c_int(3)), lambda array: c.c_void_p(array.ctypes.data)
c.CDLL("liblapack.so.3").dtgsyl_(
    b"N", c.byref(c.c_int(2)), three, three, *(p for m in (a, b, x, d, e, y) for p in (at(m), three)),
    at(scale), at(dif), at(work), c.byref(c.c_int(40)), at(work[40:]), at(work[98:]), c.c_size_t(1))
assert 0 < dif[0] < 9
print(dif))"};
  const Run run = run_preloaded(command, over_reference(lapack_forced()));
  REQUIRE(run.status == 0);
  CHECK(run.out == run_preloaded(command, over_reference({{"LD_PRELOAD", ""}})).out);
  CHECK(run.routines.at("dgecon") == Calls{9, 0});
}

TEST_CASE("The threshold of a condition estimate is its order, also without a report") {
  const auto tries_to_offload = [](const std::string& threshold) {
    const Run run = run_preloaded({outside("python/bin/python"), "-c",
                                   "import numpy as np; from scipy.linalg.lapack import dgecon\n"
                                   "assert np.allclose(dgecon(np.eye(300), 1), (1, 0))"},
                                  {{"UPDRAFT_MODE", ""},
                                   {"UPDRAFT_REPORT", ""},
                                   {"UPDRAFT_BACKEND", "/missing.so"},
                                   {"UPDRAFT_THRESHOLDS", "gecon=" + threshold}});
    REQUIRE(run.status == 0);
    return mentions(run.err, "/missing.so");
  };
  CHECK((tries_to_offload("300") && !tries_to_offload("301")));
}

TEST_CASE("Octave's eigenproblems and least squares are offloaded") {
  const Run run = run_preloaded({outside("octave"), "--norc", "--no-history", "--quiet",
                                 built("tests/programs/octave/linear_algebra.m")},
                                lapack_forced());
  CAPTURE(run.out, run.err);
  REQUIRE(run.status == 0);
  CHECK(run.routines.at("dgeevx") == Calls{1, 2});
  CHECK(run.routines.at("cgeevx") == Calls{0, 2});
  for (const char* routine : {"dgelsd", "cgelsd", "dgeqp3", "cgeqp3"})
    CHECK(run.routines.at(routine) == Calls{0, 1});
}

TEST_CASE("A wrong result is redone on the CPU, and the report shows the time that was lost") {
  const Run run = run_preloaded(
      {"lapack_program"}, {{"UPDRAFT_TEST_WRONG_RESULTS", "1"}, {"UPDRAFT_REPORT", "stderr"}});
  CAPTURE(run.err);
  CHECK(run.status == 0);
  CHECK(mentions(run.err, "failed verification"));
  CHECK(mentions(run.err, "was lost on offloads"));
}

TEST_CASE("Solving a symmetric indefinite system starts no GPU for its Cholesky") {
  const Run run = run_preloaded({outside("python/bin/python"), "-c",
                                 "import numpy as np, scipy.linalg\n"
                                 "a = np.random.default_rng(0).random((300, 300)); a += a.T\n"
                                 "assert np.allclose(a @ scipy.linalg.solve(a, a[0]), a[0])"},
                                {{"UPDRAFT_MODE", "auto"}, {"UPDRAFT_THRESHOLDS", "potrf=always"}});
  require_success(run);
  CHECK(run.routines.at("dpotrf") == Calls{1, 0});
  CHECK(run.devices.empty());
}

TEST_CASE("By default, a routine whose matrices are all rejected is soon left alone", "[device]") {
  const Run run =
      run_preloaded({outside("python/bin/python"), "-c",
                     "import numpy as np; from scipy.linalg.lapack import dpotrf\n"
                     "a = np.diag(np.full(2000, 1e-200)).T; a[99, 98] = a[98, 99] = 2e-200\n"
                     "assert all(dpotrf(a, clean=0)[1] == 100 for _ in range(40))"},
                    {{"UPDRAFT_MODE", "auto"}});
  require_success(run);
  CHECK(run.cpu_reasons.at("numerical") < 8);
  CHECK(run.cpu_reasons.at("lately_numerical") > 20);
}

TEST_CASE("A LAPACK that does not tell its integer width gets its calls untouched") {
  const std::string preload =
      built("libupdraft.so").string() + " " + built("tests/libonly_gesv.so").string();
  const Run run = run_preloaded({"wide_lapack_program"}, {{"LD_PRELOAD", preload}});
  require_success(run);
  CHECK(run.cpu_reasons == Reasons{{"integer_width", 1}});
}

TEST_CASE("After a GPU fails at any point, LAPACK gives its answer from the CPU") {
  for (int operation = 1;; ++operation) {
    const Run run =
        run_preloaded({"lapack_program"}, {{"UPDRAFT_TEST_FAIL_AT", std::to_string(operation)}});
    CAPTURE(operation, run.err);
    REQUIRE(run.status == 0);
    if (run.routines.at("dgesv").gpu == 0) continue;
    CHECK(operation > 10);
    break;
  }
}

TEST_CASE("By default a small call to LAPACK loads no back end, and a dry run counts a call once") {
  const Run run =
      run_preloaded({"lapack_program"},
                    over_reference({{"UPDRAFT_MODE", ""}, {"UPDRAFT_BACKEND", "/missing.so"}}));
  require_success(run);
  CHECK(run.total().gpu == 0);
  const Run dry = run_preloaded({"lapack_program"}, over_reference({{"UPDRAFT_DRY_RUN", "on"}}));
  CHECK(dry.routines == Routines{{"dgesv", {1, 0}}});
}

TEST_CASE("scipy.linalg's own tests pass with LAPACK forced", "[.slow]") {
  // These expect A to be destroyed; see docs/limits.md.
  const char* without_exception =
      "not test_overwrite_reg and not ((TestSVD or gelsd) and test_overwrite)";
  const Run run =
      run_preloaded({outside("python/bin/python"), "-m", "pytest", "-q", "-p", "no:cacheprovider",
                     "-m", "not slow", "-k", without_exception, "--pyargs", "scipy.linalg"},
                    lapack_forced());
  CAPTURE(run.out, run.err);
  REQUIRE(run.status == 0);
  for (const char* routine :
       {"sgetrf", "zgetrs", "dgetri", "cpotrf", "dpotrs",  "zgeqrf", "dorgqr", "dsyevr",
        "zhegvd", "dsygvx", "sgesdd", "zgesvd", "dtrtrs",  "ztrtri", "dgels",  "sgelsd",
        "zgelss", "cgelsy", "dormqr", "zgeqrt", "dgemqrt", "dgeqp3", "dsytrf", "zhetrf",
        "dsytri", "dgeev",  "dsyevx", "dsygv",  "dgecon"}) {
    CAPTURE(routine);
    CHECK(run.routines.at(routine).gpu > 0);
  }
}

}  // namespace updraft::test
