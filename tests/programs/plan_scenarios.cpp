// The life of FFTW's plans.

#include <fftw3.h>
#include <malloc.h>

#include <algorithm>
#include <climits>
#include <latch>
#include <thread>

#include "core/foreign_call.hpp"
#include "tests/programs/fftw_caller.hpp"
#include "tests/programs/scenario.hpp"

extern "C" void dfftw_destroy_plan_(fftw_plan*);

namespace updraft::test {
namespace {

constexpr unsigned quickly = FFTW_ESTIMATE | FFTW_UNALIGNED;

const Scenario transforms_only_fftw_does("transforms_only_fftw_does", [] {
  const auto check = [](Scalar first, auto make) {
    std::vector<Scalar> in(16, 1.0);
    std::vector<Scalar> out(16);
    run_once(make(for_fftw(in), for_fftw(out)));
    expect(out[0] == first, "the first output is right");
  };
  const std::array n{2, 2, 2, 2};
  const fftw_iodim line{16, 1, 1};
  const fftw_iodim onto_itself{2, 0, 0};
  check(16, [&](auto* in, auto* out) { return fftw_plan_dft(4, n.data(), in, out, -1, quickly); });
  check(1, [&](auto* in, auto* out) { return fftw_plan_dft(0, nullptr, in, out, -1, quickly); });
  check(1, [&](auto* in, auto* out) { return fftw_plan_dft_r2c_1d(1, *in, out, quickly); });
  check(0, [&](auto* in, auto* out) {
    return fftw_plan_many_dft(1, n.data(), 0, in, nullptr, 1, 2, out, nullptr, 1, 2, -1, quickly);
  });
  check(16, [&](auto* in, auto* out) {
    return fftw_plan_guru_dft(1, &line, 1, &onto_itself, in, out, -1, quickly);
  });
  const auto unseen = reinterpret_cast<decltype(&fftw_plan_guru64_dft)>(
      dlsym(Fftw::real(Precision::z).scope, "fftw_plan_guru64_dft"));
  const fftw_iodim64 long_line{16, 1, 1};
  check(16, [&](auto* in, auto* out) {
    return unseen(1, &long_line, 0, nullptr, in, out, -1, quickly);
  });

  std::vector<Scalar> x(16, 1.0);
  std::vector<Scalar> y(16);
  fftw_plan apart = fftw_plan_dft_1d(2, for_fftw(x), for_fftw(y), -1, quickly);
  fftw_execute_dft(apart, for_fftw(x), for_fftw(x));
  fftw_execute_split_dft(apart, *for_fftw(x), *for_fftw(x) + 1, *for_fftw(y), *for_fftw(y) + 1);
  expect(y[0] == 2.0, "FFTW takes what it happens to tolerate");
  fftw_destroy_plan(apart);
});

const Scenario r2r_transforms_only_fftw_does("r2r_transforms_only_fftw_does", [] {
  const auto check = [](double first, std::vector<int> n, std::vector<fftw_r2r_kind> kinds) {
    std::vector<double> x(16, 1);
    run_once(fftw_plan_r2r(static_cast<int>(n.size()), n.data(), x.data(), x.data(), kinds.data(),
                           quickly));
    expect(x[0] == first, "the first output is right");
  };
  for (const fftw_r2r_kind kind : {FFTW_R2HC, FFTW_HC2R, FFTW_DHT})
    check(16, {2, 4}, {kind, FFTW_REDFT10});
  check(2, {1}, {FFTW_REDFT10});
  check(256, {2, 2, 2, 2}, {FFTW_REDFT10, FFTW_REDFT10, FFTW_REDFT10, FFTW_REDFT10});

  const auto unseen = reinterpret_cast<decltype(&fftw_plan_guru64_r2r)>(
      dlsym(Fftw::real(Precision::z).scope, "fftw_plan_guru64_r2r"));
  const fftw_iodim64 line{8, 1, 1};
  const fftw_r2r_kind kind = FFTW_REDFT10;
  std::vector<double> x(8, 1);
  fftw_plan foreign = unseen(1, &line, 0, nullptr, x.data(), x.data(), &kind, quickly);
  fftw_execute_r2r(foreign, x.data(), x.data());
  fftw_destroy_plan(foreign);
  expect(x[0] == 16, "a plan like FFTW-MPI's runs");
});

const Scenario refused_plans("refused_plans", [] {
  std::vector<Scalar> values(4096);
  auto* x = for_fftw(values);
  const std::array n{8, 8};
  const fftw_iodim spread{8, 1, 2};
  for (fftw_plan plan :
       {fftw_plan_dft_1d(0, x, x, -1, quickly), fftw_plan_dft_r2c_2d(4, -4, *x, x, quickly),
        fftw_plan_dft(-1, nullptr, x, x, -1, quickly),
        fftw_plan_dft_c2r(INT_MAX, nullptr, x, *x, quickly),
        fftw_plan_many_dft(2, n.data(), -1, x, nullptr, 1, 0, x, nullptr, 1, 0, -1, quickly),
        fftw_plan_guru_dft(1, &spread, 0, nullptr, x, x, -1, quickly),
        fftw_plan_guru_dft(1, &spread, -1, nullptr, x, x + 99, -1, quickly),
        fftw_plan_dft_1d(4096, x, x, -1, FFTW_WISDOM_ONLY)}) {
    expect(plan == nullptr, "there is no plan");
  }
  fftw_destroy_plan(nullptr);
  fftw_destroy_plan(fftw_plan_dft_r2c_1d(1 << 18, nullptr, nullptr, FFTW_ESTIMATE));
});

const Scenario reused_plan_addresses("reused_plan_addresses", [] {
  std::vector<Scalar> x(8, 1.0);
  std::vector<double> y(8);
  const auto unseen = reinterpret_cast<decltype(&fftw_plan_guru64_r2r)>(
      dlsym(Fftw::real(Precision::z).scope, "fftw_plan_guru64_r2r"));
  const fftw_iodim64 line{8, 1, 1};
  const fftw_r2r_kind kind = FFTW_R2HC;
  std::array<fftw_plan, 400> plans{};
  for (fftw_plan& plan : plans)
    plan = fftw_plan_dft_1d(8, for_fftw(x), for_fftw(x), FFTW_FORWARD, quickly);
  const auto old_plans = plans;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    i % 2 == 0 ? fftw_destroy_plan(plans[i]) : dfftw_destroy_plan_(&plans[i]);
  }
  for (fftw_plan& plan : plans)
    plan = unseen(1, &line, 0, nullptr, y.data(), y.data(), &kind, quickly);
  expect(std::ranges::find_first_of(plans, old_plans) != plans.end(), "some address is reused");
  for (fftw_plan plan : plans) {
    std::ranges::fill(y, 1.0);
    run_once(plan);
    expect(y[0] == 8 && x[0] == 1.0, "the new plan runs, and not the old");
  }
});

const Scenario copied_plans("copied_plans", [] {
  std::vector<Scalar> x(8);
  fftw_plan plan = fftw_plan_dft_1d(8, for_fftw(x), for_fftw(x), FFTW_FORWARD, quickly);
  void* const copy_plan = dlsym(RTLD_DEFAULT, "fftw_copy_plan");
  std::array<fftw_plan, 3> owners{plan, call<fftw_plan>(copy_plan, plan)};
  call<void>(dlsym(RTLD_DEFAULT, "dfftw_copy_plan_"), &owners[2], &plan);
  expect(call<fftw_plan>(copy_plan, nullptr) == nullptr, "no plan has no copy");
  for (fftw_plan owner : owners) {
    std::ranges::fill(x, 1.0);
    run_once(owner);
    expect(x[0] == 8.0, "a plan lasts until its last owner destroys it");
  }
});

const Scenario one_plan_many_threads("one_plan_many_threads", [] {
  std::vector<Scalar> planned(129);
  fftw_plan plan = fftw_plan_dft_r2c_1d(256, *for_fftw(planned), for_fftw(planned), quickly);
  {
    std::vector<std::jthread> threads;
    for (int id = 1; id <= 4; ++id) {
      threads.emplace_back([=] {
        for (int round = 0; round < 25; ++round) {
          std::vector<Scalar> x(129, Scalar(id, id));
          fftw_execute_dft_r2c(plan, *for_fftw(x), for_fftw(x));
          expect(x[0] == 256.0 * id, "each thread gets its own answer");
        }
      });
    }
  }
  fftw_destroy_plan(plan);
});

const Scenario first_plans_side_by_side("first_plans_side_by_side", [] {
  fftw_make_planner_thread_safe();
  for (int round = 0; round < 200; ++round) {
    std::latch start(2);
    const auto plan = [&](int n, unsigned flags) {
      std::vector<Scalar> x(n, 1.0);
      start.arrive_and_wait();
      fftw_plan made = fftw_plan_dft_1d(n, for_fftw(x), for_fftw(x), FFTW_FORWARD, flags);
      expect(made != nullptr, "there is a plan");
      expect(x[0] == 1.0, "nothing is measured");
      fftw_destroy_plan(made);
    };
    std::thread other(plan, 60, FFTW_ESTIMATE);
    plan(1 << 17, FFTW_MEASURE);
    other.join();
    fftw_cleanup();
  }
});

const Scenario five_thousand_sizes("five_thousand_sizes", [] {
  const auto bytes_in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  std::vector<Scalar> x(std::size_t{51} * 101);
  std::size_t early = 0;
  for (int rows = 51; rows >= 2; --rows) {
    for (int columns = 101; columns >= 2; --columns) {
      std::ranges::fill(x, 1.0);
      run_once(fftw_plan_dft_2d(rows, columns, for_fftw(x), for_fftw(x), FFTW_FORWARD, quickly));
      expect(std::abs(x[0] - 1.0 * rows * columns) < 1e-9, "the DC term is right");
    }
    fftw_forget_wisdom();
    if (rows == 42) early = bytes_in_use();
  }
  expect(bytes_in_use() < early + early / 4 + mebibyte, "memory stays bounded");
});

/// Only measuring writes to the arrays.
bool measures(int batch, unsigned flags) {
  const int n = 4096;
  std::vector<Scalar> x(static_cast<std::size_t>(n) * batch, 1.0);
  fftw_plan plan = fftw_plan_many_dft(1, &n, batch, for_fftw(x), nullptr, 1, n, for_fftw(x),
                                      nullptr, 1, n, FFTW_FORWARD, flags);
  const bool written = std::ranges::count(x, 1.0) < std::ssize(x);
  std::ranges::fill(x, 1.0);
  run_once(plan);
  expect(std::abs(x[0] - 1.0 * n) < 1e-6, "the DC term is right");
  return written;
}

const Scenario large_plans_are_measured("large_plans_are_measured", [] {
  expect(measures(128, FFTW_MEASURE), "FFTW measures");
});

const Scenario only_small_plans_are_measured("only_small_plans_are_measured", [] {
  expect(!measures(128, FFTW_MEASURE) && !measures(200, FFTW_PATIENT), "FFTW guesses large plans");
  expect(measures(1, FFTW_MEASURE), "FFTW measures small ones");
  expect(fftw_plan_dft_1d(3 << 19, nullptr, nullptr, FFTW_FORWARD, FFTW_WISDOM_ONLY) == nullptr,
         "no wisdom, no plan");
});

}  // namespace
}  // namespace updraft::test
