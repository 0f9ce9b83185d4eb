// Whole programs on several GPUs, with little memory, and while GPUs fail.

#include <algorithm>

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/preloaded.hpp"

namespace updraft::test {
namespace {

const std::vector<std::string> one_card_several_times{"0,0", "0,0,0", "0,0,0,0,0,0,0,0"};

Index devices_used(const Run& run) {
  return std::ranges::count_if(run.devices,
                               [](const Report::Device& device) { return device.tasks > 0; });
}

}  // namespace

TEST_CASE("All devices are used unless some are named") {
  const auto used = [](const std::string& gpus) {
    return devices_used(
        run_scenario("row_major", {{"UPDRAFT_TEST_DEVICES", "9"}, {"UPDRAFT_GPUS", gpus}}));
  };
  CHECK(used("") == 8);
  CHECK(used("8,1,0") == 3);
}

TEST_CASE("Panels go from GPU to GPU unless that is turned off", "[device]") {
  const std::string gpus = GENERATE(from_range(one_card_several_times));
  const std::string peer_copies = GENERATE("", "off");
  const Run run = run_scenario("random_products",
                               {{"UPDRAFT_GPUS", gpus}, {"UPDRAFT_PEER_COPIES", peer_copies}});
  CHECK(run.total() == Calls{0, 120});
  for (const Report::Device& device : run.devices)
    CHECK((device.bytes_from_peers > 0) == peer_copies.empty());
}

TEST_CASE("One long transform and a batch spread over the devices, in natural order", "[device]") {
  std::vector<std::string> lists = one_card_several_times;
  if (!testing_cuda()) lists.insert(lists.end(), {"0,1", "1,0"});
  const std::string gpus = GENERATE_COPY(from_range(lists));
  const Run run =
      run_scenario("long_tones", {{"UPDRAFT_GPUS", gpus}, {"UPDRAFT_TEST_DEVICES", "2"}});
  CHECK(run.routines.at("fftw_dft") == Calls{0, 2});
  CHECK(devices_used(run) == std::ranges::count(gpus, ',') + 1);
}

TEST_CASE("Transforms in passes agree with FFTW, also on input that is not Hermitian", "[device]") {
  const Environment settings{{"UPDRAFT_GPUS", GENERATE(as<std::string>(), "0,0", "0,0,0")}};
  CHECK(run_scenario("random_transforms", settings).total() == Calls{0, 250});
  CHECK(run_scenario("input_that_is_not_hermitian", settings).total() == Calls{0, 16});
}

TEST_CASE("A GPU that fails at any point gets one line, and the others go on") {
  const std::string scenario = GENERATE("routines_in_blocks", "batch_in_place");
  const Index calls = run_scenario(scenario).total().gpu;
  int failures = 0;
  for (int fail_at = 1;; fail_at += 1 + fail_at / 2, ++failures) {
    const Run run =
        run_preloaded({"linked", scenario}, {{"UPDRAFT_TEST_DEVICES", "3"},
                                             {"UPDRAFT_GPUS", ""},
                                             {"UPDRAFT_GPU_MEMORY", "16KiB"},
                                             {"UPDRAFT_TEST_FAIL_AT", std::to_string(fail_at)}});
    CAPTURE(scenario, fail_at);
    const Index retired = std::ranges::count_if(run.devices, &Report::Device::retired);
    require_success(run, retired);
    CHECK((run.total().cpu <= retired && run.total().cpu + run.total().gpu == calls));
    if (retired == 0) break;
    CHECK((retired == 1 && run.err.ends_with("going on without it\n")));
  }
  CHECK(failures > 6);
}

TEST_CASE("A product of 8192 streams through 256 MiB", "[device]") {
  CHECK(run_scenario("product_of_8192", {{"UPDRAFT_GPU_MEMORY", "256MiB"}}).total() == Calls{0, 1});
}

TEST_CASE("A product of 8192 survives a failure after its first blocks have returned") {
  const Environment settings{{"UPDRAFT_GPU_MEMORY", "256MiB"},
                             {"UPDRAFT_TEST_FAIL_AFTER_MIB", "200"}};
  CHECK(run_scenario("product_of_8192", settings, 1).total() == Calls{1, 0});
}

// A thread that waits ten seconds for its turn goes to the CPU.
TEST_CASE("Ten thousand mixed calls from eight threads leave memory flat", "[device]") {
  const Calls calls = run_scenario("ten_thousand_calls", {{"UPDRAFT_GPUS", "0,0"}}).total();
  CHECK((calls.cpu + calls.gpu >= 10000 && calls.cpu < 8));
}

TEST_CASE("The program's own GPU work goes on undisturbed", "[device]") {
  const Environment gpus{{"UPDRAFT_GPUS", GENERATE("0", "0,0")}};
  CHECK(run_scenario("beside_own_gpu_work", gpus).total() == Calls{0, 6});
  // cuFFT would spoil this recording, so it is used only once that has ended.
  CHECK(run_scenario("beside_blocking_stream", gpus, testing_cuda() ? 1 : 0).total() ==
        (testing_cuda() ? Calls{2, 4} : Calls{0, 6}));
}

}  // namespace updraft::test
