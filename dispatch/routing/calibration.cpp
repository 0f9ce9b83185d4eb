#include "dispatch/routing/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <thread>

namespace updraft {
namespace {

/// No call is shorter, however the noise fell.
constexpr double least_call_seconds = 50e-6;

/// Each fitted figure depends a little on the others, so it takes a few rounds to settle them.
constexpr int rounds = 8;

/// Nor does a solver's column take a smaller share of its modelled time.
constexpr double least_column_factor = 0.25;
/// Threads that other work stalls can make a call to LAPACK look a hundred times as slow as it is.
constexpr double least_lapack_speed = 0.25;

/// Plain loops multiply at 2 to 4 GFLOP/s, and stream through memory about half as fast as others.
constexpr BlasSpeeds unoptimised_blas{{0.06, 0.06}, {0.06, 0.06}, {0.5, 0.5}};

template <class Predict>
void refine(Speed& speed, const Profile& profile, double Profile::CpuTimes::*time,
            Predict predict) {
  if (profile.one_thread.*time <= 0 || profile.all_threads.*time <= 0) return;
  speed = {speed.alone * predict(1) / profile.one_thread.*time,
           speed.together * predict(profile.threads) / profile.all_threads.*time, profile.threads};
}

BlasSpeeds fit_blas(const Profile& profile) {
  BlasSpeeds speeds;
  const auto of = [&](const Product& product) {
    return [&speeds, product](int threads) { return cpu_seconds(product, threads, speeds); };
  };
  for (int round = 0; round < rounds; ++round) {
    refine(speeds.arithmetic, profile, &Profile::CpuTimes::square_product,
           of(probe::square_product()));
    refine(speeds.large_arithmetic, profile, &Profile::CpuTimes::large_product,
           of(probe::large_product()));
    refine(speeds.streaming, profile, &Profile::CpuTimes::thin_product, of(probe::thin_product()));
  }
  return speeds;
}

FftSpeeds fit_fft(const Profile& profile) {
  FftSpeeds speeds;
  const auto planned = [&](bool measured) {
    return [&speeds, measured](int threads) {
      return probe::mean_over_transforms(
          [&](const Fft& fft) { return cpu_seconds(fft, threads, measured, speeds); });
    };
  };
  for (int round = 0; round < rounds; ++round) {
    refine(speeds.guessed, profile, &Profile::CpuTimes::guessed_transforms, planned(false));
    refine(speeds.measured, profile, &Profile::CpuTimes::measured_transforms, planned(true));
  }
  return speeds;
}

/// For each kind, the geometric mean of `ratio(call, seconds)` over its measured calls, or else 1.
template <class Ratio>
ByLapackKind<double> mean_ratios(const Profile::LapackTimes& times, Ratio ratio) {
  ByLapackKind<double> means;
  ByLapackKind<int> counts;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!times[i].is_measured()) continue;
    const Lapack call = probe::lapack[i].at(times[i].order);
    const LapackKind kind = kind_of(call);
    means[kind] += (std::log(ratio(call, times[i].seconds)) - means[kind]) / ++counts[kind];
  }
  for (double& mean : means.values) mean = std::exp(mean);
  return means;
}

/// Against what the speeds of its products already predict.
ByLapackKind<Speed> fit_lapack(const Profile& profile, const BlasSpeeds& blas, bool is_openblas) {
  const auto with = [&](int threads, const Profile::CpuTimes& times) {
    return mean_ratios(times.lapack, [&](const Lapack& call, double seconds) {
      return std::max(least_lapack_speed, cpu_seconds(call, threads, blas, is_openblas) / seconds);
    });
  };
  const auto alone = with(1, profile.one_thread);
  const auto together = with(profile.threads, profile.all_threads);
  ByLapackKind<Speed> speeds;
  for (std::size_t kind = 0; kind < speeds.values.size(); ++kind)
    speeds.values[kind] = {alone.values[kind], together.values[kind], profile.threads};
  return speeds;
}

/// The link and the arithmetic are known by now, so the columns get the rest of each time.
ByLapackKind<double> fit_columns(const Profile::LapackTimes& times, const Machine& machine) {
  Machine without_columns = machine;
  without_columns.costs.column_factors = {};
  return mean_ratios(times, [&](const Lapack& call, double seconds) {
    const double known = gpu_seconds(call, without_columns, 1);
    return std::max(least_column_factor,
                    (seconds - known) / (gpu_seconds(call, machine, 1) - known));
  });
}

/// What makes a library slower than its products lies in panels and in threads' meetings. Their
/// share of the time falls as the order grows past the one that was timed.
double share_of_slowness(const Lapack& call, Index timed_order) {
  return std::min(1.0, static_cast<double>(timed_order) / static_cast<double>(call.order()));
}

ByLapackKind<Index> orders_of_probes() {
  ByLapackKind<Index> orders;
  for (const probe::LapackProbe& probe : probe::lapack)
    orders[kind_of(probe.at(probe.order))] = probe.order;
  return orders;
}

OffloadCosts fit_costs(const Profile::Gpu& gpu) {
  Machine machine{gpu.copy_threads, Machine::alike(gpu.rates)};
  OffloadCosts& costs = machine.costs;
  costs = {.call_seconds = least_call_seconds,
           .transform_seconds = least_call_seconds,
           .start_seconds = gpu.start,
           .plan_seconds = gpu.plan,
           .least_speed_up = 1};
  costs.device_byte_rate = memory_byte_rate_of(gpu.name).value_or(costs.device_byte_rate);
  const auto bytes = [](const Call& call) { return static_cast<double>(operand_bytes(call)); };
  const auto rate = [&](const Call& call, double seconds) {
    return bytes(call) / std::max(seconds / 2, seconds - costs.latency(call, bytes(call)));
  };
  const auto refine_latency = [&](double& least, const Call& call, double seconds) {
    const double excess = seconds - gpu_seconds(call, machine, 1);
    least = std::max(least_call_seconds, least + excess * least / costs.latency(call, bytes(call)));
  };
  for (int round = 0; round < rounds; ++round) {
    costs.link_byte_rate = rate(probe::upload(), gpu.upload);
    costs.copy_byte_rate = std::max(costs.link_byte_rate, rate(probe::both_ways(), gpu.both_ways)) /
                           std::min(gpu.copy_threads, OffloadCosts::most_copying_cores);
    refine_latency(costs.call_seconds, probe::short_call(), gpu.short_call);
    if (gpu.short_transform > 0) {
      refine_latency(costs.transform_seconds, probe::short_transform(), gpu.short_transform);
    } else {
      const OffloadCosts usual;
      costs.transform_seconds = costs.call_seconds * usual.transform_seconds / usual.call_seconds;
    }
  }
  costs.column_factors = fit_columns(gpu.lapack, machine);
  return costs;
}

Speed no_slower_than_default(const Speed& speed) {
  return {std::max(1.0, speed.alone), std::max(1.0, speed.together), speed.team};
}

}  // namespace

Calibration::Calibration(Profile measured)
    : profile(std::move(measured)),
      blas_(fit_blas(profile)),
      other_blas_{no_slower_than_default(blas_.arithmetic),
                  no_slower_than_default(blas_.large_arithmetic),
                  no_slower_than_default(blas_.streaming)},
      lapack_(fit_lapack(profile, blas_, false)),
      openblas_lapack_(fit_lapack(profile, blas_, true)),
      timed_orders_(orders_of_probes()),
      fft_(fit_fft(profile)),
      costs_(profile.gpu.name.empty() ? OffloadCosts() : fit_costs(profile.gpu)) {}

int Calibration::count_processors() {
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

int Calibration::at_work(int threads) const {
  if (other_machine && other_machine->has_own_cores &&
      threads >= other_machine->threads_of_whole_machine)
    return processors;
  return threads > 0 ? std::min(threads, processors) : processors;
}

double Calibration::blas_seconds(const Call& call, int threads, BlasIdentity library) const {
  if (other_machine && other_machine->has_profile) library = {true, library.is_openblas};
  if (library.is_unoptimised)
    return cpu_seconds(call, 1, library.is_calibrated ? blas_ : unoptimised_blas);
  const double seconds = cpu_seconds(
      call, at_work(threads), library.is_calibrated ? blas_ : other_blas_, library.is_openblas);
  const auto* lapack = std::get_if<Lapack>(&call);
  if (lapack == nullptr) return seconds;
  const LapackKind kind = kind_of(*lapack);
  const double speed =
      (library.is_openblas ? openblas_lapack_ : lapack_)[kind].with(at_work(threads));
  if (speed >= 1) return seconds / speed;
  if (!library.is_calibrated) return seconds;
  return seconds * (1 + (1 / speed - 1) * share_of_slowness(*lapack, timed_orders_[kind]));
}

double Calibration::fft_seconds(const Fft& fft, int threads, bool measured) const {
  return cpu_seconds(fft, at_work(threads), measured, fft_);
}

double Calibration::fft_seconds(const Fft& fft, PythonFftLibrary library, int threads) const {
  return cpu_seconds(fft, library, at_work(threads), fft_);
}

Machine Calibration::machine(const Settings& settings, int cores, const Card* card) const {
  if (other_machine && other_machine->has_own_cores)
    cores = std::max(1, processors / settings.rank.count);
  if (other_machine && other_machine->card) card = &*other_machine->card;
  Machine machine{.cores = cores,
                  .ranks_per_gpu = settings.expected_ranks_per_gpu,
                  .most_copy_threads = settings.copy_threads.value_or(cores),
                  .costs = costs_};
  if (card != nullptr && card->rates)
    machine.gpus = Machine::alike(card->rates->under(settings.arithmetic));
  if (card != nullptr && profile.gpu.name.empty()) {
    machine.costs.link_byte_rate *= card->link_share;
    machine.costs.device_byte_rate = card->memory_byte_rate.value_or(costs_.device_byte_rate);
  }
  if (!profile.gpu.name.empty() && !profile.hardware.has_unlike_cards())
    machine.gpus = Machine::alike(profile.gpu.rates.under(settings.arithmetic));
  return machine;
}

int Calibration::assumed_devices(const Settings& settings) const {
  const int listed =
      settings.gpus.empty() ? profile.gpu.count : static_cast<int>(settings.gpus.size());
  return std::max(1, listed / settings.rank.count);
}

Calibration load_calibration(const Settings& settings, Complaints& complaints) {
  const std::optional<Profile> profile =
      settings.profile.empty() ? std::nullopt : read_profile(settings.profile, complaints);
  const bool is_other = profile && profile->hardware != Hardware::of_this_machine();
  if (profile && (!is_other || accepts_other_hardware(settings)))
    return calibration_for(settings, *profile, is_other);
  if (is_other) {
    complaints.push_back(
        fmt::format("ignoring {}: it is from other hardware ({}); run `updraft calibrate`",
                    settings.profile, profile->hardware.text()));
  }
  return calibration_for(settings, {}, false);
}

}  // namespace updraft
