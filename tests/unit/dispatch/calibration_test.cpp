#include "dispatch/routing/calibration.hpp"

#include <cmath>
#include <regex>

#include "dispatch/routing/router.hpp"
#include "tests/support/backend_under_test.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/settings_in.hpp"
#include "tests/support/stored_profile.hpp"

namespace updraft::test {
namespace {

bool is_near(double value, double expected, double tolerance = 1e-9) {
  UNSCOPED_INFO(value << " against " << expected);
  return std::abs(value / expected - 1) < tolerance;
}

Profile profile_with_lapack() {
  Complaints complaints;
  return read_profile(built("tests/stored/profile-1-lapack.toml"), complaints).value_or(Profile{});
}

Calibration on_its_machine(const Profile& profile) {
  Calibration calibration(profile);
  calibration.processors = profile.threads;
  return calibration;
}

Lapack square(Operation operation, Index n) { return imagined_lapack({operation}, n, n, n); }

}  // namespace

TEST_CASE("A profile of the first format opens whole, and survives being saved") {
  const Profile profile = stored_profile();
  CHECK(profile.hardware == Hardware{"An imagined processor", 16, "2 x 0x2330"});
  CHECK((profile.blas == "/opt/blas/libblas.so.3" && profile.threads == 16));
  CHECK((profile.one_thread.thin_product == 0.012 &&
         profile.all_threads.measured_transforms == 0.001));
  CHECK((profile.gpu.count == 2 && profile.gpu.memory == 20'000'000'000 &&
         profile.gpu.both_ways == 0.011));

  Profile odd = profile;
  odd.blas = "/My \"Libs\"/it's\\\n.so";
  const Folder folder;
  Complaints complaints;
  const Profile again =
      read_profile(folder.write("my.toml", profile_text(odd)), complaints).value_or(Profile{});
  CHECK((again.blas == odd.blas && profile_text(again) == profile_text(odd)));
}

TEST_CASE("A profile with any line missing or impossible is ignored with one line") {
  const std::string text = contents(built("tests/stored/profile-1.toml"));
  const std::regex field("\n(\\w+) = .*");
  const Folder folder;
  for (auto found = std::sregex_iterator(text.begin(), text.end(), field);
       found != std::sregex_iterator(); ++found) {
    for (const std::string value : {"", "-1", "nan", "1e300"}) {
      const std::string line = value.empty() ? "" : "\n" + found->str(1) + " = " + value;
      CAPTURE(found->str(), value);
      Complaints complaints;
      CHECK_FALSE(read_profile(
          folder.write("my.toml", found->prefix().str() + line + found->suffix().str()),
          complaints));
      CHECK(complaints.size() == 1);
    }
  }
}

TEST_CASE("The fitted model gives back the times that were measured") {
  const Profile profile = stored_profile();
  const Calibration calibration(profile);
  const Profile::CpuTimes& times = profile.one_thread;
  CHECK(is_near(calibration.blas_seconds(probe::square_product(), 1, {true}), times.square_product,
                0.01));
  CHECK(is_near(calibration.blas_seconds(probe::large_product(), 1, {true}), times.large_product,
                0.01));
  CHECK(is_near(calibration.blas_seconds(probe::thin_product(), 1, {true}), times.thin_product,
                0.01));
  for (const bool measured : {false, true}) {
    const auto predict = [&](const Fft& fft) { return calibration.fft_seconds(fft, 1, measured); };
    CHECK(is_near(probe::mean_over_transforms(predict),
                  measured ? times.measured_transforms : times.guessed_transforms));
  }
  const Machine machine = calibration.machine(settings_in({}), 16);
  CHECK(is_near(gpu_seconds(probe::short_call(), machine, 1), profile.gpu.short_call, 0.01));
  CHECK(is_near(gpu_seconds(probe::upload(), machine, 1), profile.gpu.upload, 0.1));
  CHECK(is_near(gpu_seconds(probe::both_ways(), machine, 1), profile.gpu.both_ways, 0.1));
  CHECK((machine.costs.start_seconds == 0.9 && machine.gpus[1].double_precision == 1e12));
  const Settings emulating = settings_in({{"UPDRAFT_FP64_EMULATION", "on"}});
  CHECK(calibration.machine(emulating, 16).gpus[0].double_precision == 4e12);
}

TEST_CASE("A short transform's time is saved and fitted, and without one it follows a product's") {
  Profile profile = stored_profile();
  const auto machine = [&] { return Calibration(profile).machine(settings_in({}), 16); };
  const auto share = [](const OffloadCosts& costs) {
    return costs.transform_seconds / costs.call_seconds;
  };
  REQUIRE(profile.gpu.short_transform == 0);
  CHECK(is_near(share(machine().costs), share({})));

  profile.gpu.short_transform = 0.0015;
  const Folder folder;
  Complaints complaints;
  profile =
      read_profile(folder.write("my.toml", profile_text(profile)), complaints).value_or(Profile{});
  CHECK(is_near(gpu_seconds(probe::short_transform(), machine(), 1), 0.0015, 0.01));
  CHECK(is_near(gpu_seconds(probe::short_call(), machine(), 1), profile.gpu.short_call, 0.01));
}

TEST_CASE("The fit gives back threaded transforms' times, however short or long") {
  Profile profile = stored_profile();
  profile.all_threads.guessed_transforms = GENERATE(5e-5, 3e-4, 1e-3, 1e-2);
  const Calibration calibration = on_its_machine(profile);
  const auto predict = [&](const Fft& fft) {
    return calibration.fft_seconds(fft, profile.threads, false);
  };
  CHECK(
      is_near(probe::mean_over_transforms(predict), profile.all_threads.guessed_transforms, 0.01));
}

TEST_CASE("LAPACK's timings are optional in a profile, and survive being saved") {
  const std::string text = profile_text(profile_with_lapack());
  const Folder folder;
  Complaints complaints;
  const Profile profile =
      read_profile(folder.write("my.toml", text), complaints).value_or(Profile{});
  CHECK(
      (profile.one_thread.lapack[0].order == 1024 && profile.one_thread.lapack[1].seconds == 0.1));
  CHECK((profile.all_threads.lapack[3].order == 192 && profile.gpu.lapack[2].seconds == 0.03));
  CHECK_FALSE(profile.gpu.lapack[3].is_measured());
  CHECK(std::ranges::none_of(stored_profile().gpu.lapack, &Profile::LapackTime::is_measured));
  for (const char* line : {"dgeev_order = -1", "dgeev_order = 1e300", "dsyevd_seconds = nan"}) {
    const std::string spoilt = contents(built("tests/stored/profile-1.toml")) + line;
    CHECK_FALSE(read_profile(folder.write("my.toml", spoilt), complaints));
  }
}

TEST_CASE("The fitted model gives back LAPACK's times") {
  const BlasIdentity library{.is_calibrated = true, .is_openblas = true};
  const auto predictions = [&](const Profile& profile, const Call& call) {
    const Calibration calibration = on_its_machine(profile);
    return std::array{calibration.blas_seconds(call, 1, library),
                      calibration.blas_seconds(call, profile.threads, library),
                      gpu_seconds(call, calibration.machine(settings_in({}), 16), 1)};
  };
  const std::array factors{0.6, 2.0, 1.2};
  Profile profile = stored_profile();
  const std::array places{&profile.one_thread.lapack, &profile.all_threads.lapack,
                          &profile.gpu.lapack};
  const auto call_of = [](std::size_t i) {
    return probe::lapack[i].at(probe::lapack[i].order / 2);
  };
  for (std::size_t i = 0; i < probe::lapack.size(); ++i) {
    const auto plain = predictions(stored_profile(), call_of(i));
    for (std::size_t place = 0; place < places.size(); ++place)
      (*places[place])[i] = {call_of(i).order(), factors[place] * plain[place]};
  }
  for (std::size_t i = 0; i < probe::lapack.size(); ++i) {
    const auto fitted = predictions(profile, call_of(i));
    for (std::size_t place = 0; place < places.size(); ++place)
      CHECK(is_near(fitted[place], (*places[place])[i].seconds, 0.1));
  }
}

TEST_CASE("A LAPACK timing moves its own kind of routine alone, and slowness counts only in part") {
  using enum Operation;
  const Calibration plain = on_its_machine(stored_profile());
  const BlasIdentity timed{.is_calibrated = true, .is_openblas = GENERATE(false, true)};
  const BlasIdentity other{.is_openblas = timed.is_openblas};
  const auto with_syevd_taking = [&](double factor) {
    Profile profile = plain.profile;
    profile.one_thread.lapack[2] = {512, factor * plain.blas_seconds(square(syevd, 512), 1, timed)};
    profile.gpu.lapack[2] = {512, 1};
    return on_its_machine(profile);
  };
  const auto on_cpu = [&](double factor, const Call& call, BlasIdentity library) {
    return with_syevd_taking(factor).blas_seconds(call, 1, library) /
           plain.blas_seconds(call, 1, library);
  };
  CHECK(is_near(on_cpu(3, square(gesdd, 400), timed), 3));
  CHECK(is_near(on_cpu(100, square(gesdd, 400), timed), 4));
  CHECK(is_near(on_cpu(3, square(gesdd, 5120), timed), 1.2));
  CHECK(is_near(on_cpu(3, square(gesdd, 400), other), 1));
  CHECK(is_near(on_cpu(0.5, square(gesdd, 5120), other), 0.5));
  const auto on_gpu = [&](const Call& call) {
    return gpu_seconds(call, with_syevd_taking(1).machine(settings_in({}), 16), 1) /
           gpu_seconds(call, plain.machine(settings_in({}), 16), 1);
  };
  CHECK(on_gpu(square(gesdd, 400)) > 2);
  for (const Operation operation : {potrf, trtrs, geev, qrls}) {
    CHECK(is_near(on_cpu(3, square(operation, 400), timed), 1));
    CHECK(is_near(on_gpu(square(operation, 400)), 1));
  }
}

TEST_CASE("Speeds between one thread and all follow a power law") {
  const Speed speed{2, 0.5, 16};
  CHECK((speed.with(1) == 2 && is_near(speed.with(4), 1) && speed.with(16) == 0.5 &&
         speed.with(64) == 0.5));
}

}  // namespace updraft::test
