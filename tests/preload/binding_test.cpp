// Plug-ins, probes and a program's own names mean under Updraft what they would without it.

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {
namespace {

using Words = std::vector<std::string>;

std::string library(const std::string& name) { return built("tests/lib" + name + ".so"); }

Run run_script(Words script, const Environment& settings = {}) {
  script.insert(script.begin(), "plugin_script");
  Run run = run_preloaded(script, settings);
  CAPTURE(script, run.err);
  CHECK(run.status == 0);
  return run;
}

/// Returns the run under the preload.
Run check_script(const Words& script, const std::string& expected, Environment settings = {}) {
  settings.insert({"LD_LIBRARY_PATH", "."});
  Run preloaded = run_script(script, settings);
  CHECK(preloaded.out == expected);
  settings["LD_PRELOAD"] = "";
  CHECK(run_script(script, settings).out == expected);
  return preloaded;
}

/// Does the steps with each edition of a library, copied to the working folder as `file`.
void check_rebuilding(const std::string& stem, const std::string& file, const Words& steps) {
  Words script;
  for (const char* edition : {"1", "2"}) {
    script.insert(script.end(), {"rebuild", library(stem + edition).append("=").append(file)});
    script.insert(script.end(), steps.begin(), steps.end());
  }
  check_script(script, "1 1 1 1\n2 2 2 2\n", {{"UPDRAFT_MODE", "auto"}});
}

const std::string narrow_output = "54 200000003 0 ffffffff00000000\n";
const std::string wide_output = "0 3 3 0\n";

}  // namespace

TEST_CASE("A rebuilt plug-in runs its own new routines") {
  const std::string open = GENERATE("open", "open_lazily", "open_globally");
  check_rebuilding("self_contained_", "model.so",
                   {open, "model.so", "run", "model.so", "close", "model.so"});
}

TEST_CASE("A plug-in runs the new routines of a rebuilt library") {
  const std::string plugin = library(GENERATE("linked_user", "user_with_sibling"));
  check_rebuilding("own_routine_", "libown_routine.so",
                   {"open", plugin, "run", plugin, "close", plugin});
}

TEST_CASE("A global library stays loaded for as long as a plug-in that is bound to it") {
  const std::string user = library("unlinked_user");
  check_rebuilding("own_routine_", "global.so",
                   {"open_globally", "global.so", "open", user, "run", user, "close", user, "close",
                    "global.so"});
  const std::string global = library("own_routine_1");
  check_script({"open_globally", global, "open", user, "run", user, "close", global, "run", user},
               "1 1 1 1\n1 1 1 1\n", {{"UPDRAFT_MODE", "auto"}});
}

TEST_CASE("A rebuilt plug-in's new routines serve its dependency") {
  check_rebuilding("serving_user_", "model.so",
                   {"open", "model.so", "run", "model.so", "close", "model.so"});
}

TEST_CASE("A dependency that outlives the plug-in which served it finds another library") {
  const std::string plugin = library("serving_user_1");
  const std::string user = library("unlinked_user");
  const Run run = run_script({"open", plugin, "open", user, "run", user, "close", plugin,
                              "open_globally", library("own_routine_1"), "run", user},
                             {{"UPDRAFT_MODE", "auto"}});
  CHECK(run.out == "1 1 1 1\n1 1 1 1\n");
}

TEST_CASE("Wrappers that jump each reach the library of their own width") {
  const std::string open = GENERATE("open", "open_lazily");
  const std::string narrow = library("narrow_wrapper");
  const std::string wide = library("wide_wrapper");
  const Run run = check_script({open, narrow, open, wide, "call_wrappers", wide, "call_wrappers",
                                narrow, "call_wrappers", wide},
                               wide_output + narrow_output + wide_output);
  CHECK(run.routines.at("dgetrf") == Calls{0, 3});
}

TEST_CASE("A plug-in is not taken for an unloaded one with the same code") {
  // The libraries stay, so that each wrapper takes the other's address.
  Words script{"open", "libopenblas.so.0", "open", "libopenblas64.so.0"};
  for (const std::string& plugin : {library("narrow_wrapper"), library("wide_wrapper")})
    script.insert(script.end(), {"open", plugin, "call_wrappers", plugin, "close", plugin});
  CHECK(check_script(script, narrow_output + wide_output).routines.at("dgetrf") == Calls{0, 2});
}

TEST_CASE("A plug-in may be reloaded more often than one block of thunks allows") {
  const std::string plugin = library("self_contained_1");
  Words script;
  std::string expected;
  for (int i = 0; i < 600; ++i) {
    script.insert(script.end(), {"open", plugin, "run", plugin, "close", plugin});
    expected += "1 1 1 1\n";
  }
  check_script(script, expected, {{"UPDRAFT_MODE", "auto"}});
}

TEST_CASE("A function has one address throughout a plug-in") {
  const std::string plugin = library("comparing_wrapper");
  check_script({"open_lazily", plugin, "compare_addresses", plugin}, "equal\n");
}

TEST_CASE("A probe does not find a name that no library could serve") {
  const std::string name = GENERATE("dgesv_64_", "scipy_dgesv_", "scipy_zheevd_64_");
  check_script({"probe", name}, "absent\n");
}

TEST_CASE("A weak reference that finds a name at the start can call it") {
  const Run run = run_preloaded({"unlinked_caller", "weak"});
  CHECK((run.status == 0 && run.out == "4\n"));
  CHECK(run.routines.at("dgemm") == Calls{0, 1});
}

TEST_CASE("A name from dlsym has the width of the Updraft that gave it, whatever else is loaded") {
  const Run narrow = run_preloaded({"unlinked_caller", "narrow", "libopenblas64.so.0"});
  const Run wide =
      run_preloaded({"unlinked_caller", "wide", built("libupdraft64.so")}, {{"LD_PRELOAD", ""}});
  for (const Run& run : {narrow, wide}) {
    CHECK(run.out == "3 2 3 0\n");
    CHECK(run.routines.at("dgetrf") == Calls{0, 1});
  }
}

TEST_CASE("A plug-in's probes find only what can be served") {
  const std::string plugin = library("late_prober");
  CHECK(run_script({"open", plugin, "run", plugin}).out == "00 00 01 ");
  check_script({"open_globally", "liblapack.so.3", "open", plugin, "run", plugin}, "00 00 11 ");
}

TEST_CASE("The error handlers of a relinked program or plug-in are called") {
  const std::string cpu_blas = GENERATE(std::string(), outside("netlib/libblas.so.3"));
  const Environment settings{{"LD_PRELOAD", ""}, {"UPDRAFT_CPU_BLAS", cpu_blas}};
  const std::string heard =
      std::string("DGEMM 8\nDPOTR 4\n") +
      (cpu_blas.empty() ? "DGEMV 0\nDGEMM 8\n" : "cblas_dgemv 1\ncblas_dgemmtr 9\n");
  CHECK(run_preloaded({"own_xerbla", ""}, settings).out == heard);
  const std::string plugin = library("own_xerbla_plugin");
  CHECK(run_preloaded({"plugin_host", "", plugin, plugin}, settings).out == heard + heard);
}

TEST_CASE("A relinked plug-in gets the names that a preloaded program's BLAS lacks") {
  const Run run =
      run_script({"open", library("own_xerbla_plugin"), "probe", "cblas_dgemmtr"},
                 {{"LD_PRELOAD", built("libupdraft.so").string() + " libopenblas.so.0"}});
  CHECK(run.out == "absent\n");
}

TEST_CASE("A name that is served through gemm tells xerbla of its illegal argument") {
  const Run run = run_preloaded({"illegal_caller"}, {{"LD_PRELOAD", ""}});
  CHECK((run.status == 0 && run.err.empty()));
  CHECK(run.out ==
        "1 2 3 4 5 8 10 13 ZGEMM |\n"
        "1 2 3 4 5 8 10 13 ZGEMMT|\n"
        "1 2 3 4 7 9 12 ZHEMM |\n"
        "1 2 3 4 7 10 ZHERK |\n"
        "1 2 3 4 7 9 12 ZSYR2K|\n"
        "1 2 3 4 5 6 9 11 ZTRSM |\n"
        "1 2 3 4 5 8 10 13 14 15 ZGEMM_BATCH|\n"
        "1 2 3 4 5 8 11 15 17 ZGEMM_BATCH_STRIDED|\n"
        "2\n");
}

TEST_CASE("FFTW 2 keeps the names that it shares with FFTW 3") {
  const Words command = GENERATE(Words{"fftw2_program", ""}, Words{"fftw2_relinked", ""},
                                 Words{"plugin_host", "", library("fftw2_plugin")});
  const Run run = run_preloaded(command);
  CHECK(run.status == 0);
  CHECK(run.out == "FFTW V2.1.5\nFFTW V2.1.5 allocates 7\ndestroyed\n2\n");
}

TEST_CASE("A later plug-in gets its own FFTW's version, and failing that Updraft's") {
  const std::string host = GENERATE("plugin_script", "plugin_script_relinked");
  const auto first_line = [&](const std::string& name, const std::string& earlier = "libm.so.6") {
    const std::string plugin = library(name);
    const Run run = run_preloaded({host, "open_globally", earlier, "open", plugin, "run", plugin});
    CAPTURE(host, name);
    CHECK((run.status == 0 && run.err.empty()));
    return run.out.substr(0, run.out.find('\n'));
  };
  CHECK(first_line("fftw2_plugin") == "FFTW V2.1.5");
  CHECK(first_line("fftw2_plugin", library("fftw_prober_relinked")) == "FFTW V2.1.5");
  CHECK(first_line("fftw2_relinked_plugin") == "FFTW V2.1.5");
  CHECK(first_line("fftw2_unlinked_plugin", library("fftw2")) == "FFTW V2.1.5");
  CHECK(first_line("fftw_prober_library").starts_with("fftw-3.3."));
  CHECK(first_line("fftw_prober_relinked") == "fftw-3.3");
  CHECK(run_preloaded({host, "probe", "fftw_version"}).out ==
        (host == "plugin_script" ? "absent\n" : "found\n"));
}

TEST_CASE("Code linked to libupdraft64 alone gets a library with 64-bit integers") {
  const Environment settings = GENERATE(Environment{}, Environment{{"LD_PRELOAD", ""}},
                                        Environment{{"UPDRAFT_MODE", "cpu"}});
  const Calls once = settings.contains("UPDRAFT_MODE") ? Calls{1, 0} : Calls{0, 1};
  const Run run = run_preloaded({"lapack_relinked_wide", ""}, settings);
  require_success(run);
  CHECK(run.routines.at("dgesv") == once);
  const std::string plugin = library("relinked_wide_wrapper");
  const Run late =
      run_script({"open", "libopenblas.so.0", "open", plugin, "call_wrappers", plugin}, settings);
  CHECK(late.out == wide_output);
  CHECK(late.routines.at("dgetrf") == once);
}

TEST_CASE("A child works after a fork that met another thread in the loader") {
  const Run run =
      run_preloaded({"untimely_forker", GENERATE("loading", "walking")},
                    {{"LD_PRELOAD", ""}, {"UPDRAFT_MODE", "cpu"}, {"OPENBLAS_NUM_THREADS", "2"}});
  require_success(run);
}

}  // namespace updraft::test
