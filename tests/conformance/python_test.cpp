// NumPy, SciPy and pyFFTW, as PyPI's wheels.

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {
namespace {

Run run_python(const std::string& environment, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), outside(environment + "/bin/python"));
  return run_preloaded(arguments);
}

void check_ones(const std::string& environment, const std::string& size = "2048") {
  const Run run = run_python(environment, {built("tests/programs/python/ones.py"), size});
  require_success(run);
  CHECK(run.routines == Routines{{"dgemm", {0, 1}}, {"dsyrk", {0, 1}}});
}

void check_pyfftw(std::vector<std::string> modules) {
  modules.insert(modules.begin(), {"-m", "pytest", "-q", "-p", "no:cacheprovider"});
  const Run run = run_python("python", modules);
  CAPTURE(run.out, run.err);
  REQUIRE(run.status == 0);
  for (const std::string prefix : {"fftw_", "fftwf_"}) {
    for (const char* kind : {"dft", "dft_r2c", "dft_c2r"}) {
      CHECK(run.routines.at(prefix + kind).gpu > 0);
      CHECK(run.routines.at(prefix + kind).cpu == 0);
    }
  }
}

}  // namespace

TEST_CASE("NumPy 2's products run on the GPU", "[device]") { check_ones("python"); }

TEST_CASE("NumPy 1's products run on the GPU") { check_ones("python-numpy1"); }

TEST_CASE("NumPy and SciPy offload side by side", "[device]") {
  const Run run = run_python("python", {built("tests/programs/python/numpy_and_scipy.py")});
  require_success(run);
  Routines expected;
  for (const std::string letter : {"s", "d", "c", "z"}) {
    for (const char* operation : {"gemm", "syrk", "symm", "syr2k", "trmm", "trsm"})
      expected[letter + operation] = {0, 1};
  }
  CHECK(run.routines == expected);
}

TEST_CASE("NumPy's own tests of matmul, dot and linalg pass with offload forced", "[device]") {
  const Run run = run_python("python", {"-m", "pytest", "-q", "-p", "no:cacheprovider", "-m",
                                        "not slow", "-k", "matmul or dot or inner or linalg",
                                        "--pyargs", "numpy._core.tests.test_multiarray",
                                        "numpy._core.tests.test_ufunc", "numpy.linalg"});
  CAPTURE(run.out, run.err);
  REQUIRE(run.status == 0);
  for (const char* routine : {"sgemm", "dgemm", "cgemm", "zgemm", "dsyrk", "dgesv", "zgetrf",
                              "dpotrf", "zgeqrf", "dorgqr", "zheevd", "dgesdd", "dgelsd", "zgeev"})
    CHECK(run.routines.at(routine).gpu > 0);
}

TEST_CASE("pyFFTW's own tests of its plans pass with offload forced", "[device]") {
  std::vector<std::string> modules;
  for (const std::string name : {"call", "class_misc", "real_backward", "wisdom"})
    modules.push_back(outside("pyfftw/tests/test_pyfftw_" + name + ".py"));
  check_pyfftw(modules);
}

TEST_CASE("All of pyFFTW's own tests pass with offload forced", "[.slow]") {
  check_pyfftw({outside("pyfftw/tests")});
}

TEST_CASE("Two copies of FFTW in one process keep their own planners") {
  const Run run = run_python(
      "python", {built("tests/programs/python/two_fftws.py"), built("tests/libthreaded_user.so")});
  require_success(run);
  CHECK(run.routines == Routines{{"fftw_dft_r2c", {0, 1}}});
}

TEST_CASE("conda-forge's Python, with its own C++ runtime and BLAS, imports SciPy and offloads") {
  if (!exists(built("outside/conda"))) skip("scripts/fetch-python found no micromamba.");
  require_success(run_python("conda", {"-c", "import scipy.fft"}));
  check_ones("conda", "100");
}

}  // namespace updraft::test
