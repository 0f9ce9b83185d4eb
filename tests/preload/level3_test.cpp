// Every routine, spelling and kind of memory, through the exported names.

#include <algorithm>

#include "tests/support/backend_under_test.hpp"
#include "tests/support/blas_case.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {
namespace {

using enum Operation;

/// The scenarios call each routine six times.
void check_each(const Run& run, const std::vector<Operation>& operations, bool on_gpu) {
  require_success(run);
  std::map<std::string, Calls> expected;
  for (const Routine routine : routines_of(operations))
    expected[name_of(routine)] = on_gpu ? Calls{0, 6} : Calls{6, 0};
  CHECK(run.routines == expected);
}

/// OpenBLAS's gemmt in 0.3.23 and 0.3.26, and the batches of OpenBLAS 0.3.31 and BLIS 0.9, are
/// wrong or crash even without Updraft. So the extensions run on the CPU only where a test asks.
void check_names(Environment settings, bool extensions_on_cpu = false) {
  settings["UPDRAFT_THRESHOLDS"] = "level2=always";
  for (const std::string mode : {"gpu", "cpu"}) {
    const bool on_gpu = mode == "gpu";
    settings["UPDRAFT_MODE"] = mode;
    CAPTURE(mode);
    check_each(run_plugin("every_routine", settings), standard_operations, on_gpu);
    // Level 2 is never split.
    if (!settings.contains("UPDRAFT_GPU_MEMORY"))
      check_each(run_plugin("every_level2", settings), level2_operations, on_gpu);
    if (!on_gpu && !extensions_on_cpu) continue;
    check_each(run_plugin("every_extension", settings), {gemm3m, gemmt, gemmtr}, on_gpu);
    check_each(run_plugin("every_batch", settings), {gemm_batch, gemm_batch_strided}, on_gpu);
  }
}

std::string number_of(Memory memory) { return std::to_string(static_cast<int>(memory)); }

}  // namespace

TEST_CASE("Every routine is offloaded through Fortran and CBLAS, in either layout", "[device]") {
  check_names({});
  check_names({{"UPDRAFT_GPUS", "0,0,0"}, {"UPDRAFT_GPU_MEMORY", "16KiB"}});
}

TEST_CASE("A program that is linked to a gemm3m has it on either route", "[device]") {
  check_each(run_scenario("every_gemm3m"), {gemm3m}, true);
  check_each(run_scenario("every_gemm3m", {{"UPDRAFT_MODE", "cpu"}}), {gemm3m}, false);
}

TEST_CASE("Each wheel's names are served by that wheel's library") {
  const auto library = [](const std::string& name) {
    return std::filesystem::canonical(outside("wheels/" + name + ".so")).string();
  };
  check_names({{"NAMES", "scipy_,_64_,64_,64"}, {"LOAD", library("numpy")}});
  check_names({{"NAMES", "scipy_,_,,32"}, {"LOAD", library("scipy")}});
  check_names({{"NAMES", ",_64_,64_,64"},
               {"LOAD", library("numpy1")},
               {"LD_LIBRARY_PATH", std::filesystem::path(library("numpy1")).parent_path()}});
}

TEST_CASE("Names that no library has are served through the plain gemm") {
  check_names({{"NAMES", GENERATE(",_64_,_64,64", "scipy_,_,,32")}}, true);
}

TEST_CASE("Every CPU library serves every routine, and finishes what a GPU leaves") {
  Index libraries = 0;
  for (const auto& library : std::filesystem::directory_iterator(outside("blas"))) {
    const std::string path = canonical(library.path());
    const std::string preload = built("libupdraft.so").string() + " " + path;
    CAPTURE(path);
    ++libraries;
    check_names({{"UPDRAFT_CPU_BLAS", path}, {"REAL_DIAGONALS", "1"}},
                library.path().stem() == "mkl");
    check_each(
        run_scenario("every_routine",
                     {{"LD_PRELOAD", preload}, {"UPDRAFT_MODE", "auto"}, {"REAL_DIAGONALS", "1"}}),
        standard_operations, false);
    const Environment failing{{"LD_PRELOAD", preload},
                              {"UPDRAFT_TEST_FAIL_AT", "90"},
                              {"REAL_DIAGONALS", "1"},
                              {"UPDRAFT_GPU_MEMORY", "16KiB"}};
    CHECK(run_scenario("routines_in_blocks", failing, 1).total() == Calls{4, 0});
  }
  CHECK(libraries > 0);
}

TEST_CASE("A failure in any routine leaves the right answer and one line") {
  std::vector<Index> offloaded_first;
  for (int fail_at = 1; offloaded_first.empty() || offloaded_first.back() < 4; fail_at += 11) {
    const Run run = run_preloaded(
        {"linked", "routines_in_blocks"},
        {{"UPDRAFT_TEST_FAIL_AT", std::to_string(fail_at)}, {"UPDRAFT_GPU_MEMORY", "16KiB"}});
    CAPTURE(fail_at);
    require_success(run, run.total().cpu > 0 ? 1 : 0);
    offloaded_first.push_back(run.total().gpu);
  }
  for (Index calls = 0; calls < 4; ++calls) CHECK(std::ranges::count(offloaded_first, calls) > 1);
}

TEST_CASE("Calls whose answer depends on the library or on their order stay on the CPU") {
  CHECK(run_scenario("only_scaling").total() == Calls{10, 0});
  CHECK(run_scenario("singular_solve").total() == Calls{1, 0});
  const Run run = run_plugin("batch_with_one_output", {});
  CHECK(run.status == 0);
  CHECK(run.total() == Calls{2, 0});
}

TEST_CASE("Pinned and managed operands need no setting", "[device]") {
  const Memory memory = GENERATE(Memory::pinned, Memory::managed);
  check_each(run_scenario("every_routine", {{"MEMORY", number_of(memory)}}), standard_operations,
             true);
}

TEST_CASE("With the setting, device pointers work at any size and host pointers as before",
          "[device]") {
  // Even in cpu mode, since the CPU cannot read them.
  const std::string mode = GENERATE("auto", "cpu");
  CAPTURE(mode);
  Environment settings{{"UPDRAFT_DEVICE_POINTERS", "on"}, {"UPDRAFT_MODE", mode}};
  check_each(run_scenario("every_routine", settings), standard_operations, false);
  settings["MEMORY"] = number_of(Memory::device);
  check_each(run_scenario("every_routine", settings), standard_operations, true);
  CHECK(run_scenario("only_scaling", settings).total() == Calls{0, 10});
  CHECK(run_scenario("nothing_to_do", settings).total() == Calls{1, 0});
  settings["UPDRAFT_REPORT"] = "";
  run_scenario("every_routine", settings);
}

TEST_CASE("Level 2 takes device pointers too, and leaves its corner cases to the CPU", "[device]") {
  CHECK(run_scenario("level2_corners", {{"UPDRAFT_THRESHOLDS", "level2=always"}}).cpu_reasons ==
        Reasons{{"degenerate", 2}});
  const Environment settings{{"UPDRAFT_DEVICE_POINTERS", "on"},
                             {"UPDRAFT_MODE", ""},
                             {"MEMORY", number_of(Memory::device)}};
  check_each(run_scenario("every_level2", settings), level2_operations, true);
  CHECK(run_scenario("level2_corners", settings).total() == Calls{1, 1});
}

TEST_CASE("Small calls to level 2 are forced only by a threshold for level 2") {
  check_each(run_scenario("every_level2"), level2_operations, false);
  CHECK(run_scenario("large_level2").total() == Calls{0, 1});
  Environment settings{{"UPDRAFT_MODE", ""}, {"UPDRAFT_THRESHOLDS", "blas=always"}};
  check_each(run_scenario("every_level2", settings), level2_operations, false);
  settings["UPDRAFT_THRESHOLDS"] = "ztrsv=520";
  CHECK(run_scenario("large_level2", settings).total() == Calls{0, 1});
  settings["UPDRAFT_THRESHOLDS"] = "ztrsv=521";
  CHECK(run_scenario("large_level2", settings).cpu_reasons == Reasons{{"threshold", 1}});
}

TEST_CASE("By default, level 2 is offloaded only if its matrix is on a GPU", "[device]") {
  Environment settings{{"UPDRAFT_MODE", ""}};
  CHECK(run_scenario("large_level2", settings).cpu_reasons == Reasons{{"not_resident", 1}});
  settings["UPDRAFT_DRY_RUN"] = "on";
  settings["MEMORY"] = number_of(Memory::managed);
  CHECK(run_scenario("repeated_solves", settings).cpu_reasons["dry_run"] > 0);
}

TEST_CASE("LAPACK's own products with vectors are never offered") {
  const Run run = run_scenario("reduce_to_tridiagonal", {{"UPDRAFT_THRESHOLDS", "level2=always"}});
  CHECK(!run.routines.contains("dsymv"));
}

TEST_CASE("Device pointers that no GPU can serve end the program with a message") {
  const Run run =
      run_preloaded({"linked", "every_routine"}, {{"UPDRAFT_DEVICE_POINTERS", "on"},
                                                  {"UPDRAFT_GPU_MEMORY", "1KiB"},
                                                  {"MEMORY", number_of(Memory::device)}});
  CHECK((WIFEXITED(run.status) && WEXITSTATUS(run.status) == 1));
  CHECK(run.err == "updraft: a call's operands are in GPU memory, and that GPU cannot run it\n");
}

}  // namespace updraft::test
