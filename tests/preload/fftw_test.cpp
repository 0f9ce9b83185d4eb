// FFTW's callers under the preload, and linked to Updraft. Each checks its answers; the report
// proves the route.

#include <algorithm>
#include <regex>

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {
namespace {

/// Runs a program that is built twice: linked to Updraft alone, and to FFTW for the preload.
void check_both_links(const std::string& program, const Routines& expected) {
  for (const bool relinked : {false, true}) {
    CAPTURE(program, relinked);
    const Run run = relinked ? run_preloaded({program + "_relinked"}, {{"LD_PRELOAD", ""}})
                             : run_preloaded({program});
    require_success(run);
    CHECK(run.routines == expected);
  }
}

}  // namespace

TEST_CASE("Every name in FFTW's header and Fortran interface is exported") {
  const auto ours = exports_of(built("libupdraft.so"));
  const std::string header = contents(FFTW_HEADER);
  const std::regex c_name("fftw[fl]?_(.*)");
  int checked = 0;
  for (const auto& library : std::filesystem::directory_iterator(outside("fftw"))) {
    for (const std::string& name : exports_of(library.path())) {
      std::smatch parts;
      const bool is_public = std::regex_match(name, parts, c_name)
                                 ? header.find("X(" + parts.str(1) + ")") != std::string::npos
                                 : name.find("fftw_") == 1;
      if (is_public && !ours.contains(name)) FAIL_CHECK(name << " is missing");
      checked += is_public ? 1 : 0;
    }
  }
  CHECK(checked > 500);
}

TEST_CASE("Every planner's transforms are offloaded, whichever language runs them", "[device]") {
  check_routes("every_planner", {0, 306});
}

TEST_CASE("Transforms of any kind, layout and placement agree with FFTW", "[device]") {
  check_routes("random_transforms", {0, 250});
  check_routes("two_loop_dimensions", {0, 2});
}

TEST_CASE("Cosine and sine transforms from every planner agree with FFTW", "[device]") {
  const Run run = run_scenario("every_r2r_planner");
  CHECK(run.routines == Routines{{"fftw_r2r", {0, 39}}, {"fftwf_r2r", {0, 39}}});
  CHECK(run_scenario("random_r2r_transforms").total() == Calls{0, 120});
  CHECK(run_scenario("r2r_axes_of_length_1_and_2").total() == Calls{0, 30});
}

TEST_CASE("Long cosine and sine transforms are as accurate as an FFT", "[device]") {
  CHECK(run_scenario("long_r2r_transforms").total() == Calls{0, 32});
}

TEST_CASE("Cosine and sine transforms have a threshold of their own") {
  const Run run =
      run_scenario("long_r2r_transforms",
                   {{"UPDRAFT_MODE", ""}, {"UPDRAFT_THRESHOLDS", "r2r=8192,fftwf_r2r=never"}});
  CHECK(run.routines == Routines{{"fftw_r2r", {8, 8}}, {"fftwf_r2r", {16, 0}}});
}

TEST_CASE("c2r treats its input as FFTW does", "[device]") {
  check_routes("input_that_is_not_hermitian", {0, 16});
  check_routes("preserved_input", {0, 1});
}

TEST_CASE("A plan may be shared by threads, and by owners", "[device]") {
  check_routes("one_plan_many_threads", {0, 100});
  check_routes("copied_plans", {0, 3});
}

TEST_CASE("All other plans are FFTW's own business, and the report says why") {
  CHECK(run_scenario("transforms_only_fftw_does").cpu_reasons ==
        Reasons{{"rank", 3}, {"empty", 1}, {"layout", 1}, {"foreign_plan", 1}, {"unlike_plan", 2}});
  CHECK(run_scenario("r2r_transforms_only_fftw_does").cpu_reasons ==
        Reasons{{"real_to_real", 3}, {"rank", 2}, {"foreign_plan", 1}});
  CHECK(run_preloaded({"whole_fftw"}).cpu_reasons ==
        Reasons{{"real_to_real", 4}, {"long_double", 7}});
  CHECK(run_preloaded({"whole_fftw"}, {{"UPDRAFT_REPORT", "stderr"}})
            .err.find("Hartley or half-complex") != std::string::npos);
  check_routes("refused_plans", {0, 0});
  check_routes("reused_plan_addresses", {400, 0});
}

TEST_CASE("Thousands of sizes leave memory bounded") {
  CHECK(run_scenario("five_thousand_sizes").total() == Calls{0, 5000});
}

TEST_CASE("C++ and Fortran programs get all of FFTW from Updraft", "[device]") {
  check_both_links("whole_fftw", {{"fftw_dft_r2c", {0, 1}},
                                  {"fftwf_dft_r2c", {0, 1}},
                                  {"fftw_r2r", {0, 4}},
                                  {"fftwf_r2r", {0, 4}},
                                  {"fftw_other", {2, 0}},
                                  {"fftwf_other", {2, 0}},
                                  {"fftwl_other", {7, 0}}});
  check_both_links("fftw_77", {{"fftw_dft_r2c", {0, 1}},
                               {"fftw_dft_c2r", {0, 1}},
                               {"fftw_r2r", {0, 1}},
                               {"fftw_other", {1, 0}},
                               {"fftwf_dft", {0, 1}}});
  check_both_links("fftw_2003",
                   {{"fftw_dft_r2c", {0, 1}}, {"fftw_dft_c2r", {0, 1}}, {"fftw_r2r", {0, 1}}});
}

TEST_CASE("FFTW's own strings, and probes for its parts, are what they were without the preload") {
  for (const std::vector<std::string>& command : std::vector<std::vector<std::string>>{
           {"fftw_prober"},
           {"fftw_prober_by_library"},
           {"plugin_host", "", built("tests/libfftw_prober_library.so")}}) {
    CAPTURE(command[0]);
    const Run alone = run_preloaded(command, {{"LD_PRELOAD", ""}});
    const Run preloaded = run_preloaded(command);
    // Weak references in a later plug-in find Updraft's functions, which work.
    const std::size_t compared = alone.out.size() - (command.size() > 1 ? 4 : 0);
    CHECK((alone.out.starts_with("fftw-3.3.") && alone.out.ends_with("0 0\n")));
    CHECK((preloaded.status == 0 && preloaded.err.empty()));
    CHECK(preloaded.out.substr(0, compared) == alone.out.substr(0, compared));
  }
}

TEST_CASE("Octave's own tests of its transforms pass with offload forced") {
  const Run run = run_preloaded({outside("octave"), "--norc", "--no-history", "--quiet",
                                 built("tests/programs/octave/transforms.m")});
  CAPTURE(run.out, run.err);
  REQUIRE(run.status == 0);
  for (const char* routine : {"fftw_dft", "fftwf_dft", "fftw_dft_r2c", "fftwf_dft_r2c"}) {
    CHECK(run.routines.at(routine).gpu > 0);
    CHECK(run.routines.at(routine).cpu == 0);
  }
}

TEST_CASE("Measuring is skipped only on request, and only for what then runs on a GPU",
          "[device]") {
  const Environment asked{{"UPDRAFT_MODE", ""}, {"UPDRAFT_SKIP_FFTW_MEASURING", "on"}};
  CHECK(run_scenario("only_small_plans_are_measured", asked).total() == Calls{1, 2});
  for (Environment settings :
       {Environment{{"UPDRAFT_SKIP_FFTW_MEASURING", ""}}, Environment{{"UPDRAFT_MODE", "cpu"}},
        Environment{{"UPDRAFT_GPU_MEMORY", "2KiB"}},
        Environment{{"UPDRAFT_TEST_DEVICES", "0"}, {"CUDA_VISIBLE_DEVICES", "-1"}}}) {
    settings.insert(asked.begin(), asked.end());
    CHECK(run_scenario("large_plans_are_measured", settings).total() == Calls{1, 0});
  }
}

TEST_CASE("Threads may make their first plans at once while measuring is skipped") {
  run_scenario("first_plans_side_by_side", {{"UPDRAFT_SKIP_FFTW_MEASURING", "on"}});
}

// It needs 20 GB of memory, and a real GPU with 40.
TEST_CASE("Very large transforms", "[.large]") {
  CHECK(run_scenario("transforms_of_more_than_2_31_elements").total() == Calls{0, 6});
}

}  // namespace updraft::test
