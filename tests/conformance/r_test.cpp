// R's own QR, which its qr, lm and glm call.

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {

TEST_CASE("R's qr, lm and glm give what they give alone, and R does any pivoting", "[device]") {
  const Folder folder;
  const std::vector<std::string> command{"/usr/bin/env",
                                         "Rscript",
                                         "--vanilla",
                                         built("tests/programs/r/regression.R"),
                                         testing_cuda() ? "3000" : "120",
                                         folder / "saved.rds"};
  require_success(run_preloaded(command, {{"LD_PRELOAD", ""}}));
  const Run run = run_preloaded(
      command, {{"UPDRAFT_MODE", "auto"},
                {"UPDRAFT_THRESHOLDS", "blas=never,lapack=never,dqrdc2=always,dqrls=always"}});
  require_success(run);
  CHECK(run.routines.at("dqrdc2") == Calls{3, 6});
  CHECK(run.routines.at("dqrls").cpu == 1);
  CHECK(run.routines.at("dqrls").gpu > 4);
}

TEST_CASE("Another library's dqrls, which has other arguments, gets its calls untouched") {
  const Run run = run_preloaded({"other_dqrls_user"});
  require_success(run);
  CHECK(run.routines.empty());
}

}  // namespace updraft::test
