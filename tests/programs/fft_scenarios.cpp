#include <fftw3.h>

#include <algorithm>
#include <numbers>
#include <thread>

#include "tests/programs/scenario.hpp"

extern "C" void dfftw_destroy_plan_(fftw_plan*);

namespace updraft::test {
namespace {

#define UPDRAFT_TEST_FFTW(Name, prefix)                          \
  struct Name {                                                  \
    using Complex = prefix##complex;                             \
    static constexpr auto plan_1d = prefix##plan_dft_1d;         \
    static constexpr auto plan_2d = prefix##plan_dft_2d;         \
    static constexpr auto plan_3d = prefix##plan_dft_3d;         \
    static constexpr auto plan = prefix##plan_dft;               \
    static constexpr auto plan_many = prefix##plan_many_dft;     \
    static constexpr auto plan_guru = prefix##plan_guru_dft;     \
    static constexpr auto plan_guru64 = prefix##plan_guru64_dft; \
    static constexpr auto execute = prefix##execute;             \
    static constexpr auto execute_dft = prefix##execute_dft;     \
    static constexpr auto destroy = prefix##destroy_plan;        \
  }

UPDRAFT_TEST_FFTW(Single, fftwf_);
UPDRAFT_TEST_FFTW(Double, fftw_);

constexpr unsigned quickly = FFTW_ESTIMATE | FFTW_UNALIGNED;

/// Runs the plan from `make(api, in, out, sign)` on its own arrays, or on new ones.
template <class Make>
void check_planner(FftCase& problem, bool new_arrays, Make make) {
  const auto run = [&]<class Api>(Api api) {
    const auto data = [](Array& array) {
      return static_cast<typename Api::Complex*>(array.data());
    };
    FftCase other = problem;
    FftCase& planned = new_arrays ? other : problem;
    auto* plan = make(api, data(planned.in), data(planned.output()),
                      problem.forward ? FFTW_FORWARD : FFTW_BACKWARD);
    expect(plan != nullptr, "there is a plan");
    if (new_arrays) {
      Api::execute_dft(plan, data(problem.in), data(problem.output()));
    } else {
      Api::execute(plan);
    }
    Api::destroy(plan);
    expect(other.input_is_intact(), "the plan's own arrays are left alone");
  };
  is_double(problem.precision) ? run(Double{}) : run(Single{});
  expect(problem.is_right(), "the transform is right, and nothing else is written");
}

template <class Dimension>
void check_guru(FftCase& problem, bool new_arrays) {
  using Integer = decltype(Dimension::n);
  std::vector<Dimension> all;
  for (const auto [extent, in, out] : problem.dimensions) {
    all.push_back(
        {static_cast<Integer>(extent), static_cast<Integer>(in), static_cast<Integer>(out)});
  }
  const int rank = problem.rank;
  const int loops = static_cast<int>(all.size()) - rank;
  check_planner(problem, new_arrays, [&]<class Api>(Api, auto* in, auto* out, int sign) {
    const auto planner = std::get<sizeof(Integer) / 8>(std::pair(Api::plan_guru, Api::plan_guru64));
    return planner(rank, all.data(), loops, all.data() + rank, in, out, sign, quickly);
  });
}

fftw_complex* data(std::vector<Scalar>& values) {
  return reinterpret_cast<fftw_complex*>(values.data());
}

void run_once(fftw_plan plan) {
  expect(plan != nullptr, "there is a plan");
  fftw_execute(plan);
  fftw_destroy_plan(plan);
}

/// Transforms a batch of pure tones, `rounds` times with one plan.
void check_tones(int n, int batch, int rounds) {
  std::vector<Scalar> in(static_cast<std::size_t>(n) * batch);
  std::vector<Scalar> out = in;
  for (std::size_t j = 0; j < in.size(); ++j) {
    in[j] = std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(5 * j % n) / n);
  }
  fftw_plan plan = fftw_plan_many_dft(1, &n, batch, data(in), nullptr, 1, n, data(out), nullptr, 1,
                                      n, FFTW_FORWARD, FFTW_ESTIMATE);
  for (int round = 0; round < rounds; ++round) {
    std::ranges::fill(out, 1.0);
    fftw_execute(plan);
    for (std::size_t j = 0; j < out.size(); ++j) {
      expect(std::norm(out[j] - (j % n == 5 ? n : 0.0)) < 1e-16, "only frequency 5 is present");
    }
  }
  fftw_destroy_plan(plan);
}

const Scenario random_transforms("random_transforms", [] {
  Random random(40);
  for (int trial = 0; trial < 40; ++trial) {
    FftCase problem = FftCase::any(random, 3000);
    (random.coin() ? check_guru<fftw_iodim> : check_guru<fftw_iodim64>)(problem, random.coin());
  }
});

const Scenario basic_planners("basic_planners", [] {
  Random random(41);
  for (const Precision precision : {Precision::c, Precision::z}) {
    const auto check = [&](int rank, const std::vector<Index>& extents, auto make) {
      FftCase problem(random, precision, rank, extents, random.coin(), true);
      check_planner(problem, random.coin(), make);
    };
    const std::array n{5, 1, 6, 7};
    check(1, {131}, [](auto api, auto... rest) { return api.plan_1d(131, rest..., quickly); });
    check(2, {7, 6}, [](auto api, auto... rest) { return api.plan_2d(6, 7, rest..., quickly); });
    check(3, {7, 6, 5},
          [](auto api, auto... rest) { return api.plan_3d(5, 6, 7, rest..., quickly); });
    check(3, {7, 6, 5},
          [&](auto api, auto... rest) { return api.plan(4, n.data(), rest..., quickly); });
  }
});

const Scenario advanced_planner("advanced_planner", [] {
  Random random(42);
  for (int done = 0; done < 20;) {
    FftCase problem(random, random.pick({Precision::c, Precision::z}), 2, {6, 4, 3}, random.coin());
    const auto column = problem.dimensions[0];
    const auto row = problem.dimensions[1];
    const auto batch = problem.dimensions[2];
    if (row.in_stride % column.in_stride != 0 || row.out_stride % column.out_stride != 0) continue;
    const std::array n{4, 6};
    const std::array inembed{4, static_cast<int>(row.in_stride / column.in_stride)};
    const std::array onembed{4, static_cast<int>(row.out_stride / column.out_stride)};
    const auto or_null = [&](const auto& embed) { return embed == n ? nullptr : embed.data(); };
    check_planner(problem, random.coin(), [&](auto api, auto* in, auto* out, int sign) {
      return api.plan_many(2, n.data(), 3, in, or_null(inembed), column.in_stride, batch.in_stride,
                           out, or_null(onembed), column.out_stride, batch.out_stride, sign,
                           quickly);
    });
    ++done;
  }
});

const Scenario transforms_only_fftw_does("transforms_only_fftw_does", [] {
  const auto check = [](Scalar first, auto make) {
    std::vector<Scalar> in(16, 1.0);
    std::vector<Scalar> out(16);
    run_once(make(data(in), data(out)));
    expect(out[0] == first, "the first output is right");
  };
  const std::array n{2, 2, 2, 2};
  const fftw_iodim reversed{16, -1, 1};
  check(16, [&](auto* in, auto* out) { return fftw_plan_dft(4, n.data(), in, out, -1, quickly); });
  check(1, [&](auto* in, auto* out) { return fftw_plan_dft(0, nullptr, in, out, -1, quickly); });
  check(16, [&](auto* in, auto* out) {
    return fftw_plan_guru_dft(1, &reversed, 0, nullptr, in + 15, out, -1, quickly);
  });
  check(0, [&](auto* in, auto* out) {
    return fftw_plan_many_dft(1, n.data(), 0, in, nullptr, 1, 2, out, nullptr, 1, 2, -1, quickly);
  });
  check(8, [&](auto* in, auto* out) { return fftw_plan_dft_r2c_1d(16, *in, out, quickly); });
  std::vector<Scalar> x(4096);
  expect(fftw_plan_dft_1d(0, data(x), data(x), -1, quickly) == nullptr,
         "an invalid size has no plan");
  expect(fftw_plan_dft_1d(4096, data(x), data(x), -1, FFTW_WISDOM_ONLY) == nullptr,
         "no wisdom, no plan");
  fftw_destroy_plan(nullptr);
});

const Scenario reused_plan_addresses("reused_plan_addresses", [] {
  std::vector<Scalar> x(8, 1.0);
  std::vector<double> y(8);
  std::array<fftw_plan, 400> plans{};
  for (fftw_plan& plan : plans) plan = fftw_plan_dft_1d(8, data(x), data(x), FFTW_FORWARD, quickly);
  const auto old_plans = plans;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    i % 2 == 0 ? fftw_destroy_plan(plans[i]) : dfftw_destroy_plan_(&plans[i]);
  }
  for (fftw_plan& plan : plans) plan = fftw_plan_r2r_1d(8, y.data(), y.data(), FFTW_R2HC, quickly);
  expect(std::ranges::find_first_of(plans, old_plans) != plans.end(), "some address is reused");
  for (fftw_plan plan : plans) {
    std::ranges::fill(y, 1.0);
    run_once(plan);
    expect(y[0] == 8 && x[0] == 1.0, "the new plan runs, and not the old");
  }
});

const Scenario one_plan_many_threads("one_plan_many_threads", [] {
  std::vector<Scalar> planned(256);
  fftw_plan plan = fftw_plan_dft_1d(256, data(planned), data(planned), FFTW_FORWARD, quickly);
  {
    std::vector<std::jthread> threads;
    for (int id = 1; id <= 4; ++id) {
      threads.emplace_back([=] {
        for (int round = 0; round < 25; ++round) {
          std::vector<Scalar> x(256, id);
          fftw_execute_dft(plan, data(x), data(x));
          expect(x[0] == 256.0 * id, "each thread gets its own answer");
        }
      });
    }
  }
  fftw_destroy_plan(plan);
});

const Scenario batch_in_place("batch_in_place", [] {
  Random random(43);
  FftCase problem(random, Precision::z, 1, {64, 30}, true);
  transform(problem);
});

const Scenario long_tones("long_tones", [] {
  for (const int batch : {1, 7}) check_tones(1 << 20, batch, 1);
});

const Scenario short_tones("short_tones", [] { check_tones(1024, 1, 2000); });

const Scenario many_large_transforms("many_large_transforms", [] { check_tones(1000003, 1, 20); });

}  // namespace

void transform(FftCase& problem) { check_guru<fftw_iodim>(problem, false); }

}  // namespace updraft::test
