// Life inside someone else's process.

#include <sys/wait.h>

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {

TEST_CASE("A program that makes no call sees no output, file, thread or other library") {
  const Run run = run_preloaded({"/bin/cat", "/proc/self/maps", "/proc/self/status"},
                                {{"UPDRAFT_MODE", "nonsense"}});
  CHECK((run.status == 0 && run.err.empty() && run.files.empty()));
  CHECK(mentions(run.out, "libupdraft.so"));
  CHECK(mentions(run.out, "Threads:\t1\n"));
  for (const char* library : {"libcu", "libstdc++", "libgcc", "blas", "fftw", "host_devices"}) {
    CHECK_FALSE(mentions(run.out, library));
  }
}

TEST_CASE("Without a GPU or a driver, calls run on the CPU in silence") {
  CHECK(run_scenario("two_calls", {{"UPDRAFT_TEST_DEVICES", "0"}}).total() == Calls{2, 0});
  if (!exists(built("libupdraft_cuda.so"))) return;
  for (const std::string& backend : {std::string(), built("libupdraft_cuda.so").string()}) {
    const Environment settings{{"UPDRAFT_BACKEND", backend}, {"CUDA_VISIBLE_DEVICES", "-1"}};
    CHECK(run_scenario("two_calls", settings).total() == Calls{2, 0});
  }
}

TEST_CASE("A setting that cannot be met gets one line, and the program runs on") {
  const auto check = [](const std::string& variable, const std::string& value,
                        const std::string& cause) {
    const Run run = run_scenario("two_calls", {{variable, value}}, 1);
    CHECK(mentions(run.err, cause));
    return run.total();
  };
  CHECK(check("UPDRAFT_BACKEND", "/missing.so", "/missing.so") == Calls{2, 0});
  CHECK(check("UPDRAFT_BACKEND", built("libupdraft.so"), "libupdraft.so") == Calls{2, 0});
  CHECK(check("UPDRAFT_GPUS", "5", "UPDRAFT_GPUS") == Calls{2, 0});
  CHECK(check("UPDRAFT_GPU_MEMORY", "%s\nlots", "UPDRAFT_GPU_MEMORY=%s lots") == Calls{0, 2});
  check("UPDRAFT_REPORT", "/missing/report.json", "/missing/report.json");
}

TEST_CASE("The report stays in the folder where the program started its calls") {
  CHECK(run_scenario("changes_folder").total() == Calls{0, 2});
}

TEST_CASE("Children of a fork use the CPU, while the parent goes on offloading", "[device]") {
  const Run run =
      run_scenario("forks", {{"UPDRAFT_GPUS", GENERATE(as<std::string>(), "0", "0,0,0")}});
  CHECK(run.routines.at("dgemm") == Calls{0, 2});
  CHECK(run.total().cpu == 0);
  CHECK(run.files.size() == 13);
}

TEST_CASE("A fork waits for an offload, in which CUDA may be loading a library", "[device]") {
  CHECK(run_scenario("forks_during_a_call").total() == Calls{0, 1});
}

TEST_CASE("A plug-in that has planned may fork") {
  const Run run = run_preloaded({"plugin_host", "forks", built("tests/libscenario_plugin.so")});
  require_success(run);
  CHECK(run.routines.at("fftw_dft") == Calls{0, 3});
}

TEST_CASE("A fork during another thread's first call leaves a child that works") {
  const Run run = run_preloaded({GENERATE("forker", "forker_relinked"), "first_calls"});
  require_success(run);
  CHECK(run.total() == Calls{0, 1});
}

TEST_CASE("A program may hold its planner's lock across a fork") {
  const Run run = run_preloaded({GENERATE("forker", "forker_relinked"), "locked_plans"});
  require_success(run);
  CHECK(run.total() == Calls{0, 20});
}

TEST_CASE("Calls after exit has begun run on the CPU", "[device]") {
  CHECK(run_scenario("calls_at_exit").total() == Calls{2, 2});
  CHECK(run_scenario("exits_during_a_call").total().gpu >= 20);
}

TEST_CASE("Calls from a constructor under dlopen run on the CPU, and later ones on the GPU",
          "[device]") {
  const std::string plugin = built("tests/libscenario_plugin.so");
  const Run run = run_preloaded({"plugin_host", "random_products", plugin, plugin},
                                {{"CALL_WHILE_LOADING", "1"}});
  require_success(run);
  CHECK(run.total().cpu >= 2);
  CHECK(run.total().gpu > 120);
}

TEST_CASE("Copy threads are not confined to the core of a bound caller") {
  CHECK(run_scenario("caller_bound_to_a_core").total() == Calls{0, 2});
}

TEST_CASE("The program's errno, floating-point state and signals stay its own", "[device]") {
  CHECK(run_scenario("keeps_thread_state").total() == Calls{0, 2});
  CHECK(run_scenario("waits_for_a_signal").total() == Calls{0, 2});
}

TEST_CASE("A program whose main thread ends first exits after its last thread", "[device]") {
  const Run run =
      run_preloaded({"linked", "main_ends_first"}, {{"UPDRAFT_TEST_DRIVER_THREAD", "1"}});
  CHECK((run.status == 0 && run.err.empty()));
  CHECK(run.out == "last thread\nexit handler\n");
  CHECK(run.total() == Calls{0, 4});
}

TEST_CASE("The threads of a library that only Updraft loaded do not keep a program alive") {
  const auto [scenario, output] =
      GENERATE(std::pair("probe", "exit\n"), std::pair("probe_later", "last thread\nexit\n"),
               std::pair("fork", "exit\nexit\n"), std::pair("fftw", "exit\n"));
  const std::string cpu_blas = GENERATE(std::string(), outside("blas/openblas-openmp.so"));
  CAPTURE(scenario, cpu_blas);
  const Run run = run_preloaded(
      {"first_to_end", scenario},
      {{"UPDRAFT_MODE", "cpu"}, {"UPDRAFT_CPU_BLAS", cpu_blas}, {"OPENBLAS_NUM_THREADS", "2"}});
  CHECK((run.status == 0 && run.err.empty()));
  CHECK(run.out == output);
}

TEST_CASE("After a jump out of a call, nothing is written and later calls are offloaded",
          "[device]") {
  const Run run = run_scenario("jumps_out_of_calls");
  CHECK(run.total().cpu == 0);
  CHECK(run.routines.at("fftw_dft") == Calls{0, 2});
}

TEST_CASE("After a jump out of the CPU library, later calls are still offered") {
  // A jump could leave OpenBLAS holding a lock of its own.
  const Run run =
      run_scenario("jumps_out_of_calls",
                   {{"UPDRAFT_MODE", "cpu"}, {"UPDRAFT_CPU_BLAS", outside("blas/reference.so")}});
  CHECK(run.routines.at("dgemm").cpu >= 3);
  CHECK(run.routines.at("sgemm") == Calls{1, 0});
}

TEST_CASE("Signals reach the calling thread while it waits for a GPU") {
  const Environment hung{{"UPDRAFT_TEST_HANG_IN", GENERATE("open", "compute")}};
  CHECK(run_preloaded({"linked", "handles_a_signal_in_a_call"}, hung).status == 0);
  const Run ended = run_preloaded({"linked", "ends_by_a_signal_in_a_call"}, hung);
  CHECK((WIFSIGNALED(ended.status) && WTERMSIG(ended.status) == SIGALRM));
}

TEST_CASE("A GPU that hangs gets one line, and the CPU does its work") {
  const char* call = GENERATE("count_devices", "open", "pin", "prepare", "compute");
  const Run run = run_scenario(
      "two_calls", {{"UPDRAFT_TEST_HANG_IN", call}, {"UPDRAFT_TEST_PATIENCE_MS", "200"}}, 1);
  CHECK(mentions(run.err, "stopped responding"));
  CHECK(run.total() == Calls{2, 0});
}

TEST_CASE("A hung GPU holds up exit neither from another thread nor in its own exit handler") {
  Environment hung{{"UPDRAFT_TEST_HANG_IN", "compute"}, {"UPDRAFT_TEST_PATIENCE_MS", "300"}};
  CHECK(run_preloaded({"linked", "exits_while_another_thread_calls"}, hung).status == 0);
  hung["UPDRAFT_TEST_HANG_EXIT"] = "1";
  const Run run = run_preloaded({"linked", "exits_with_output_pending"}, hung);
  CHECK((WIFEXITED(run.status) && WEXITSTATUS(run.status) == 3));
  CHECK(run.out == "buffered\n");
  CHECK(run.total() == Calls{2, 0});
}

TEST_CASE("A back end that runs out of host memory leaves the call to the CPU") {
  const char* call = GENERATE("count_devices", "open", "reserve", "prepare", "copy", "compute");
  CHECK(run_scenario("two_calls", {{"UPDRAFT_TEST_THROW_IN", call}}, 1).total() == Calls{2, 0});
}

}  // namespace updraft::test
