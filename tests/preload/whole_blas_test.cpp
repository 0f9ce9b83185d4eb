// Updraft as a program's only BLAS.

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {

TEST_CASE("Every name of reference BLAS is exported, but for the error handlers and lsame") {
  const auto ours = exports_of(built("libupdraft.so"));
  auto missing = exports_of(outside("netlib/libblas.so.3"));
  std::erase_if(missing, [&](const std::string& name) { return ours.contains(name); });
  CHECK(missing == std::set<std::string>{"cblas_xerbla", "lsame_", "xerbla_", "xerbla_array_"});
}

TEST_CASE("A Fortran program links to Updraft alone, over any CPU library") {
  std::vector<std::string> libraries{""};
  for (const auto& library : std::filesystem::directory_iterator(outside("blas")))
    libraries.push_back(canonical(library.path()));
  for (const std::string& library : libraries) {
    CAPTURE(library);
    const Run run =
        run_preloaded({"whole_blas"}, {{"LD_PRELOAD", ""}, {"UPDRAFT_CPU_BLAS", library}});
    require_success(run);
    CHECK(run.total() == Calls{1, 1});
  }
}

TEST_CASE("Reference LAPACK loads over Updraft as libblas.so.3, and its calls are offloaded") {
  const Run run = run_preloaded(
      {"lapack_program"},
      {{"LD_PRELOAD", ""},
       {"LD_BIND_NOW", "1"},
       {"LD_LIBRARY_PATH", built("tests/as_libblas").string() + ":" + outside("lapack")}});
  require_success(run);
  CHECK(run.routines.at("dgemm").gpu > 0);
  CHECK(run.routines.at("dtrsm").gpu > 0);
}

TEST_CASE("A probe for optional names finds what it would without the preload") {
  for (const auto& library : std::filesystem::directory_iterator(outside("blas"))) {
    const std::string path = canonical(library.path());
    CAPTURE(path);
    const Run alone = run_preloaded({"probing_program"}, {{"LD_PRELOAD", path}});
    const Run preloaded = run_preloaded(
        {"probing_program"}, {{"LD_PRELOAD", built("libupdraft.so").string() + " " + path}});
    CHECK(alone.out.find("dgetrf_ 1 1") != std::string::npos);
    CHECK(preloaded.status == 0);
    CHECK(preloaded.out == alone.out);
  }
}

}  // namespace updraft::test
