#include "multi_gpu/engine.hpp"

#include "tests/host_devices/host_backend.hpp"
#include "tests/host_devices/kernels.hpp"
#include "tests/support/backend_under_test.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace updraft::test {
namespace {

EngineOptions on(Backend& backend, std::vector<int> ordinals = {}, Index memory_limit = unlimited) {
  const auto load = [&backend](Backend*& loaded) {
    loaded = &backend;
    return Status{};
  };
  return {load, std::move(ordinals), memory_limit, {}, 4};
}

void require_finished(const Outcome& outcome) {
  CAPTURE(outcome.status.action, outcome.status.reason);
  REQUIRE(outcome.finished);
  REQUIRE(outcome.status.ok());
}

/// Calls `attempt(engine)` with each device operation failing in turn. It returns the outcome.
template <class Attempt>
void fail_every_operation(int devices, Index memory_limit, Attempt attempt) {
  int partial_writes = 0;
  for (Index fail_at = 1;; ++fail_at) {
    HostBackend backend({.devices = devices, .fail_at = fail_at});
    Engine engine(on(backend, {}, memory_limit));
    CAPTURE(devices, fail_at);
    const Outcome outcome = attempt(engine);
    if (backend.operations < fail_at) {
      require_finished(outcome);
      break;
    }
    REQUIRE_FALSE(outcome.finished);
    REQUIRE(outcome.status.code == Status::Code::failed);
    partial_writes += engine.wrote_output() ? 1 : 0;
  }
  CHECK(partial_writes > 0);
}

}  // namespace

TEST_CASE("Products are exact on any number of devices, in or out of memory", "[device]") {
  const int devices = GENERATE(1, 2, 3, 8);
  const Index memory_limit = GENERATE(24 * kibibyte, unlimited);
  Engine engine(on(backend_under_test(), std::vector<int>(devices, 0), memory_limit));
  Random random(devices);
  for (int trial = 0; trial < 20; ++trial) {
    const GemmCase problem = GemmCase::any(random, 70);
    CAPTURE(devices, memory_limit, trial);
    require_finished(engine.run(problem.op()));
    REQUIRE(problem.is_right());
  }
}

TEST_CASE("Products with many panels, slabs and chunks are exact", "[device]") {
  using Sizes = std::array<Index, 3>;
  const auto [m, n, k] = GENERATE(Sizes{1100, 900, 5}, Sizes{9, 11, 9000}, Sizes{70000, 3, 2},
                                  Sizes{2, 70000, 3}, Sizes{3, 600, 1300});
  Engine engine(on(backend_under_test(), {0}));
  Random random(m);
  for (const Precision precision : {Precision::s, Precision::d, Precision::z}) {
    const GemmCase problem(random, precision, m, n, k);
    CAPTURE(m, n, k, element_bytes(precision));
    require_finished(engine.run(problem.op()));
    REQUIRE(problem.is_right());
  }
}

TEST_CASE("Transforms are right on any number of devices", "[device]") {
  const int devices = GENERATE(1, 2, 3, 8);
  Engine engine(on(backend_under_test(), std::vector<int>(devices, 0)));
  Random random(devices);
  for (int trial = 0; trial < 12; ++trial) {
    FftCase problem = FftCase::any(random, 30000);
    CAPTURE(devices, trial);
    require_finished(engine.run(problem.op()));
    REQUIRE(problem.is_right());
  }
}

TEST_CASE("A batch larger than device memory streams through it", "[device]") {
  const bool in_place = GENERATE(false, true);
  Engine engine(on(backend_under_test(), {0}, 64 * kibibyte));
  Random random(6);
  FftCase problem(random, Precision::z, 2, {6, 8, 50, 9}, in_place);
  require_finished(engine.run(problem.op()));
  CHECK(problem.is_right());
  CHECK(engine.usage().devices[0].tasks > 8);
}

TEST_CASE("The memory limit is kept, and usage is what the devices saw") {
  HostBackend backend({.devices = 3});
  Engine engine(on(backend, {}, 40 * kibibyte));
  Random random(7);
  const GemmCase product(random, Precision::d, 150, 130, 90);
  FftCase transforms(random, Precision::z, 1, {96, 200}, false);
  require_finished(engine.run(product.op()));
  require_finished(engine.run(transforms.op()));
  REQUIRE(engine.usage().devices.size() == 3);
  for (int i = 0; i < 3; ++i) {
    CHECK(backend.devices[i].peak_bytes <= 40 * kibibyte);
    CHECK(engine.usage().devices[i].tasks > 0);
    CHECK(engine.usage().devices[i].bytes_up == backend.devices[i].bytes_up);
    CHECK(engine.usage().devices[i].bytes_down == backend.devices[i].bytes_down);
  }
}

TEST_CASE("A call opens only the devices that it is allowed") {
  HostBackend backend({.devices = 8});
  Engine engine(on(backend));
  Random random(8);
  const GemmCase problem(random, Precision::d, 40, 40, 40);
  require_finished(engine.run(problem.op(), {.devices = 2}));
  CHECK(problem.is_right());
  CHECK(backend.devices.size() == 2);
}

TEST_CASE("A product shrinks to the memory that other users have left") {
  HostBackend backend({.capacity = 4 * mebibyte, .taken_by_others = 4 * mebibyte - 50 * kibibyte});
  Engine engine(on(backend));
  Random random(9);
  const GemmCase problem(random, Precision::d, 120, 120, 120);
  require_finished(engine.run(problem.op()));
  CHECK(problem.is_right());
}

TEST_CASE("A call that does not fit, or would move too much, is declined untouched") {
  HostBackend backend({.capacity = mebibyte, .taken_by_others = mebibyte - 8 * kibibyte});
  Engine engine(on(backend, {}, 32 * kibibyte));
  Random random(10);
  const auto decline = [&](Index side, const Allowance& allowance) {
    FftCase problem(random, Precision::z, 2, {side, side}, true);
    const Outcome outcome = engine.run(problem.op(), allowance);
    CHECK_FALSE(outcome.finished);
    CHECK(problem.input_is_intact());
    return outcome.status.code;
  };
  CHECK(decline(64, {}) == Status::Code::ok);
  CHECK(decline(32, {}) == Status::Code::out_of_memory);
  CHECK(decline(8, {.traffic_bytes = 100}) == Status::Code::ok);
  FftCase small(random, Precision::z, 2, {8, 8}, true);
  require_finished(engine.run(small.op()));
  CHECK(small.is_right());
}

TEST_CASE("Memory that cannot be pinned declines the call, and is not asked for again") {
  HostBackend backend({.pinnable_bytes = mebibyte});
  Engine engine(on(backend));
  Random random(13);
  const GemmCase problem(random, Precision::d, 120, 120, 120);
  for (int call = 0; call < 3; ++call) {
    CHECK(engine.run(problem.op()).status.code == Status::Code::unsupported);
  }
  CHECK(backend.devices[0].pin_attempts == 1);
}

TEST_CASE("After any failure, the unwritten parts complete a product with beta applied once") {
  Random random(11);
  GemmCase original(random, Precision::d, 50, 44, 30);
  while (original.beta == 0.0) original = GemmCase(random, Precision::d, 50, 44, 30);
  fail_every_operation(GENERATE(1, 3), 10 * kibibyte, [&](Engine& engine) {
    const GemmCase problem = original;
    const Outcome outcome = engine.run(problem.op());
    if (!outcome.finished && engine.wrote_output()) {
      engine.for_each_unwritten([&](const View& part) { run_on_host(problem.op().block(part)); });
    } else if (!outcome.finished) {
      run_on_host(problem.op());
    }
    REQUIRE(problem.is_right());
    return outcome;
  });
}

TEST_CASE("After any failure, the input of a transform is intact") {
  Random random(12);
  const FftCase original(random, Precision::z, 1, {60, 14}, GENERATE(false, true));
  fail_every_operation(GENERATE(1, 3), 4 * kibibyte, [&](Engine& engine) {
    FftCase problem = original;
    const Outcome outcome = engine.run(problem.op());
    REQUIRE((outcome.finished ? problem.is_right() : problem.input_is_intact()));
    return outcome;
  });
}

}  // namespace updraft::test
