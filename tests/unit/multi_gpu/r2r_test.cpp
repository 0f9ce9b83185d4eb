// Cosine and sine transforms, against their definition.

#include "core/fftw_codes.hpp"
#include "tests/support/backend_under_test.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/fft_case.hpp"

namespace updraft::test {
namespace {

using Layout = FftRecipe::Layout;
using Siting = FftRecipe::Siting;

/// Requires the right answer, and returns how many times the data went up.
double check(Engine& engine, const FftCase& problem) {
  const auto bytes_up = [&] {
    Index bytes = 0;
    for (const DeviceUsage& device : engine.devices()) bytes += device.bytes_up;
    return bytes;
  };
  std::vector<int> fftw_kinds(problem.recipe.rank);
  std::ranges::transform(problem.recipe.kinds, fftw_kinds.begin(), fftw_code_of);
  CAPTURE(problem.recipe.extents, fftw_kinds, problem.recipe.siting);
  const Index before = bytes_up();
  const Fft fft = problem.op();
  require_finished(engine.run(fft));
  REQUIRE(problem.is_right());
  return static_cast<double>(bytes_up() - before) / static_cast<double>(fft.in.view.bytes());
}

}  // namespace

TEST_CASE("Every short cosine and sine transform is right", "[device]") {
  Engine engine(on(backend_under_test(), {0}));
  Random random(70);
  for (const R2rKind kind : fftw_r2r_kinds) {
    for (Index n = 2; n <= 19; ++n) {
      for (const Precision precision : {Precision::c, Precision::z})
        check(engine,
              {random, {r2r_form, precision, 1, {n, 3}, Siting::apart, Layout::dense, {kind}}});
    }
  }
}

TEST_CASE("Cosine and sine transforms of any kinds and layout are right on any number of devices",
          "[device]") {
  const int devices = GENERATE(1, 2, 8);
  Engine engine(on(backend_under_test(), std::vector<int>(devices, 0)));
  Random random(70 + devices);
  for (int trial = 0; trial < 30; ++trial) {
    FftRecipe recipe = FftRecipe::any(random, 20000);
    recipe.form = r2r_form;
    CAPTURE(devices, trial);
    const double uploads = check(engine, {random, recipe});
    CHECK((devices > 1 || uploads <= 1));
  }
}

TEST_CASE("A batch of cosine and sine transforms streams through all the devices once",
          "[device]") {
  Engine engine(on(backend_under_test(), {0, 0, 0}, 64 * kibibyte));
  Random random(80);
  for (const Siting siting : {Siting::apart, Siting::in_place})
    CHECK(check(engine,
                {random, {r2r_form, Precision::z, 2, {6, 7, 50, 9}, siting, Layout::dense}}) == 1);
  for (const DeviceUsage& device : engine.devices()) CHECK(device.tasks > 8);
}

TEST_CASE("A cosine or sine transform larger than device memory goes in passes", "[device]") {
  const int devices = GENERATE(1, 3);
  Engine engine(on(backend_under_test(), std::vector<int>(devices, 0), 8 * kibibyte));
  Random random(81 + devices);
  using Extents = std::vector<Index>;
  for (const Extents& extents : {Extents{50, 35}, {12, 10, 13}, {40, 35, 2}, {41, 1, 36}}) {
    for (const Siting siting : {Siting::apart, Siting::in_place, Siting::transposed_in_place}) {
      const int rank = static_cast<int>(extents.size());
      CHECK(check(engine,
                  {random, {r2r_form, Precision::z, rank, extents, siting, Layout::embedded}}) >=
            2);
    }
  }
}

TEST_CASE("A cosine transform whose line does not fit is left untouched") {
  HostBackend backend({});
  Engine engine(on(backend, {}, 8 * kibibyte));
  Random random(85);
  const FftCase problem(random, {r2r_form, Precision::z, 1, {600}, Siting::in_place});
  CHECK_FALSE(engine.run(problem.op()).finished);
  CHECK(problem.input_is_intact());
}

}  // namespace updraft::test
