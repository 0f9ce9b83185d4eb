// What transforms compute.

#include <fftw3.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>

#include "core/fftw_codes.hpp"
#include "core/foreign_call.hpp"
#include "tests/programs/fftw_caller.hpp"
#include "tests/programs/scenario.hpp"

namespace updraft::test {
namespace {

using Layout = FftRecipe::Layout;
using Siting = FftRecipe::Siting;

/// Transforms a batch of pure tones, `rounds` times with one plan.
void check_tones(int n, int batch, int rounds) {
  std::vector<Scalar> in(static_cast<std::size_t>(n) * batch);
  std::vector<Scalar> out = in;
  for (std::size_t j = 0; j < in.size(); ++j) {
    in[j] = std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(5 * j % n) / n);
  }
  fftw_plan plan = fftw_plan_many_dft(1, &n, batch, for_fftw(in), nullptr, 1, n, for_fftw(out),
                                      nullptr, 1, n, FFTW_FORWARD, FFTW_ESTIMATE);
  for (int round = 0; round < rounds; ++round) {
    std::ranges::fill(out, 1.0);
    fftw_execute(plan);
    for (std::size_t j = 0; j < out.size(); ++j) {
      expect(std::norm(out[j] - (j % n == 5 ? n : 0.0)) < 1e-16, "only frequency 5 is present");
    }
  }
  fftw_destroy_plan(plan);
}

/// FFTW 3.3.10's own planner recurses without end on a few odd layouts, so a child tries first.
bool planner_survives(const FftCase& problem) {
  const Fftw real = Fftw::real(problem.recipe.precision);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO);  // An emulator announces a crash.
    real.plan(problem, Planner::guru);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// Any complex or halved form will do if none is given.
void check_random_transforms(Random random, int count, std::optional<FftForm> form) {
  for (int done = 0; done < count;) {
    const Language& language = languages[random.between(0, 2)];
    const Planner planner = language.empty() && random.coin() ? Planner::guru64 : Planner::guru;
    FftRecipe recipe = FftRecipe::any(random, 3000);
    recipe.form = form.value_or(recipe.form);
    // FFTW 3.3.10 plans some of these, and then overwrites inputs that it has yet to read.
    if (recipe.form.is_real_to_real() && recipe.siting == Siting::transposed_in_place) continue;
    const FftCase problem(random, recipe);
    done += planner_survives(problem) && transform(random, problem, planner, language) ? 1 : 0;
  }
}

const Scenario random_transforms("random_transforms",
                                 [] { check_random_transforms(Random(40), 250, std::nullopt); });

const Scenario random_r2r_transforms("random_r2r_transforms",
                                     [] { check_random_transforms(Random(45), 120, r2r_form); });

void check_planner(Random& random, FftRecipe recipe, Planner planner, const Language& language) {
  recipe.extents = {random.pick<Index>({6, 7}), 5, 4};
  recipe.extents.resize(recipe.rank);
  if (planner >= Planner::advanced) recipe.extents.push_back(3);
  do {
    recipe.siting = random.pick({Siting::apart, Siting::in_place});
    recipe.layout = planner < Planner::advanced ? Layout::dense
                                                : random.pick({Layout::dense, Layout::embedded});
  } while (!transform(random, {random, recipe}, planner, language));
}

void check_every_planner(Random random, std::span<const FftForm> forms) {
  using enum Planner;
  for (const Precision precision : {Precision::c, Precision::z}) {
    for (const FftForm form : forms) {
      for (const Language& language : languages) {
        for (const Planner planner : {fixed_rank, basic, advanced, guru, guru64}) {
          if ((form.split && planner < guru) || (planner == guru64 && !language.empty())) continue;
          for (int rank = 1; rank <= Fft::max_rank; ++rank)
            check_planner(random, {form, precision, rank, {}}, planner, language);
        }
      }
    }
  }
}

const Scenario every_planner("every_planner", [] { check_every_planner(Random(41), fft_forms); });

const Scenario every_r2r_planner("every_r2r_planner",
                                 [] { check_every_planner(Random(46), std::array{r2r_form}); });

/// The error of a transform of noise, relative to its norm and in units of the precision.
template <class Real>
double r2r_error(Random& random, int n, fftw_r2r_kind kind) {
  static void* const extended = dlopen("libfftw3l.so.3", RTLD_LAZY);
  std::vector<Real> x(n);
  for (Real& value : x) value = static_cast<Real>(random.between(-1'000'000, 3'000'000));
  std::vector<long double> exact(x.begin(), x.end());
  // The guru planner calls no other, so the preload never sees this plan.
  const fftw_iodim64 line{n, 1, 1};
  void* reference = call<void*>(dlsym(extended, "fftwl_plan_guru64_r2r"), 1, &line, 0, nullptr,
                                exact.data(), exact.data(), &kind, FFTW_ESTIMATE);
  call<void>(dlsym(extended, "fftwl_execute"), reference);
  call<void>(dlsym(extended, "fftwl_destroy_plan"), reference);
  if constexpr (std::is_same_v<Real, double>) {
    run_once(fftw_plan_r2r_1d(n, x.data(), x.data(), kind, FFTW_ESTIMATE));
  } else {
    fftwf_plan plan = fftwf_plan_r2r_1d(n, x.data(), x.data(), kind, FFTW_ESTIMATE);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
  }
  long double error = 0;
  long double norm = 0;
  for (int k = 0; k < n; ++k) {
    error += (x[k] - exact[k]) * (x[k] - exact[k]);
    norm += exact[k] * exact[k];
  }
  return static_cast<double>(std::sqrt(error / norm)) / std::numeric_limits<Real>::epsilon();
}

const Scenario long_r2r_transforms("long_r2r_transforms", [] {
  Random random(47);
  for (int code = FFTW_REDFT00; code <= FFTW_RODFT11; ++code) {
    for (const int n : {8191, 8192}) {
      const auto kind = static_cast<fftw_r2r_kind>(code);
      expect(r2r_error<float>(random, n, kind) < 8 && r2r_error<double>(random, n, kind) < 8,
             "the error is that of an FFT");
    }
  }
});

const Scenario r2r_axes_of_length_1_and_2("r2r_axes_of_length_1_and_2", [] {
  Random random(48);
  for (const R2rKind kind : fftw_r2r_kinds) {
    for (const Index n : {1, 2}) {
      if (n < kind.least_length()) continue;
      FftRecipe recipe{r2r_form, Precision::z, 2, {n, 5}, Siting::apart, Layout::dense, {kind}};
      expect(transform(random, {random, recipe}), "there is a plan");
      recipe.rank = 3;
      recipe.extents = {n, 3, n};
      recipe.kinds = {kind, kind, kind};
      expect(transform(random, {random, recipe}), "there is a plan");
    }
  }
});

const Scenario two_loop_dimensions("two_loop_dimensions", [] {
  constexpr int points = 64 * 64;
  const std::array<fftw_iodim, 2> axes{{{64, 64, 64}, {64, 1, 1}}};
  const std::array<fftw_iodim, 2> loops{{{4, 4 * points, 4 * points}, {4, points, points}}};
  std::vector<Scalar> x(std::size_t{16} * points, 1.0);
  std::vector<double> real(x.size(), 1);
  std::vector<double> imaginary(x.size());
  run_once(fftw_plan_guru_dft(2, axes.data(), 2, loops.data(), for_fftw(x), for_fftw(x),
                              FFTW_FORWARD, FFTW_ESTIMATE));
  run_once(fftw_plan_guru_split_dft(2, axes.data(), 2, loops.data(), real.data(), imaginary.data(),
                                    real.data(), imaginary.data(), FFTW_ESTIMATE));
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double wanted = i % points == 0 ? points : 0;
    expect(x[i] == wanted && Scalar(real[i], imaginary[i]) == wanted,
           "only the DC terms are present");
  }
});

const Scenario input_that_is_not_hermitian("input_that_is_not_hermitian", [] {
  for (int n = 1 << 4; n <= 1 << 18; n *= 2) {
    std::vector<std::complex<float>> in(n / 2 + 1);
    std::vector<float> out(n);
    in.front() = {1, 100};
    in.back() = {0, n == 16 ? NAN : 7};
    fftwf_plan plan = fftwf_plan_dft_c2r_1d(n, reinterpret_cast<fftwf_complex*>(in.data()),
                                            out.data(), FFTW_ESTIMATE);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
    expect(std::ranges::count(out, 1) == n, "imaginary parts that cannot be are ignored");
  }
  std::vector<Scalar> in{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1};
  std::vector<double> out(16);
  run_once(fftw_plan_dft_c2r_2d(4, 4, for_fftw(in), out.data(), FFTW_ESTIMATE));
  expect(out == std::vector<double>{58, 2, 10, 2, -24, -8, 0, 8, 6, -10, -10, -10, -24, 8, 0, -8},
         "only the Hermitian part counts");
});

const Scenario preserved_input("preserved_input", [] {
  constexpr int n = 1 << 20;
  constexpr unsigned flags = FFTW_ESTIMATE | FFTW_PRESERVE_INPUT;
  Random random(44);
  std::vector<Scalar> in(n);
  for (Scalar& value : in) value = random.value(Precision::z);
  const std::vector<Scalar> original = in;
  std::vector<double> out(n);
  run_once(fftw_plan_dft_c2r_1d(n, for_fftw(in), out.data(), flags));
  expect(in == original, "the input is preserved");
  expect(fftw_plan_dft_c2r_2d(1024, 1024, for_fftw(in), out.data(), flags) == nullptr,
         "FFTW cannot promise that in two dimensions");
});

const Scenario batch_in_place("batch_in_place", [] {
  Random random(43);
  const FftRecipe recipe{FftForm("r2c"), Precision::z,     1,
                         {64, 30},       Siting::in_place, Layout::dense};
  expect(transform(random, {random, recipe}), "there is a plan");
});

const Scenario long_tones("long_tones", [] {
  for (const int batch : {1, 7}) check_tones(1 << 20, batch, 1);
});

const Scenario short_tones("short_tones", [] { check_tones(1024, 1, 2000); });

const Scenario many_large_transforms("many_large_transforms", [] { check_tones(1000003, 1, 20); });

/// There and back in single precision and in place, from an impulse in the last element.
void check_impulse(const std::vector<Index>& extents, int rank) {
  std::vector<fftwf_iodim64> there;
  std::vector<fftwf_iodim64> back;
  Index reals = 1;
  Index last = 0;
  double points = 1;
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    const Index extent = extents[axis];
    there.insert(there.begin(), {extent, reals, divide_up(reals, 2)});
    back.insert(back.begin(), {extent, divide_up(reals, 2), reals});
    last += (extent - 1) * reals;
    reals *= axis == 0 ? extent + 2 : extent;
    if (axis < rank) points *= static_cast<double>(extent);
  }
  std::vector<float> x(reals);
  auto* spectrum = reinterpret_cast<fftwf_complex*>(x.data());
  const int loops = static_cast<int>(extents.size()) - rank;
  const auto run = [](fftwf_plan plan) {
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
  };
  x[last] = 1;
  run(fftwf_plan_guru64_dft_r2c(rank, there.data() + loops, loops, there.data(), x.data(), spectrum,
                                FFTW_ESTIMATE));
  expect(std::abs(std::hypot(x[reals - 4], x[reals - 3]) - 1) < 1e-4, "the spectrum is flat");
  run(fftwf_plan_guru64_dft_c2r(rank, back.data() + loops, loops, back.data(), spectrum, x.data(),
                                FFTW_ESTIMATE));
  expect(std::abs(x[last] / points - 1) < 1e-4, "the impulse is back");
  x[last] = 0;
  for (Index row = 0; row < reals; row += extents[0] + 2) {
    const auto is_loud = [limit = static_cast<float>(points * 1e-4)](float value) {
      return !(std::abs(value) < limit);
    };
    expect(std::count_if(&x[row], &x[row] + extents[0], is_loud) == 0, "nothing else is");
  }
}

const Scenario transforms_of_more_than_2_31_elements("transforms_of_more_than_2_31_elements", [] {
  check_impulse({1296, 1296, 1296}, 3);
  check_impulse({4096, (1 << 19) + 1}, 1);
  check_impulse({Index{9} << 28}, 1);
});

}  // namespace
}  // namespace updraft::test
