#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/context.hpp"
#include "cli/cpu_libraries.hpp"
#include "cli/crossovers.hpp"
#include "cli/measure.hpp"
#include "core/messages.hpp"
#include "dispatch/report/units.hpp"

namespace updraft::cli {
namespace {

namespace fs = std::filesystem;

Failure cannot_save(const fs::path& path, const std::string& cause) {
  return Failure(fmt::format("cannot save the profile as {}: {}", path.c_str(), cause));
}

/// Where the profile goes, checked before the time is spent.
fs::path prepare_place(const Settings& settings) {
  const Assignment* named = settings.last_assignment_to("profile");
  const std::string path = named != nullptr && named->text != "auto"
                               ? settings.profile
                               : users_file(secure_getenv, profile_file).value_or("");
  if (path.empty())
    throw Failure("there is nowhere to save the profile; name a file with --profile");
  fs::path place = fs::weakly_canonical(fs::absolute(path));
  std::error_code error;
  if (exists(place, error) && !is_regular_file(place, error))
    throw cannot_save(place, "it is not a file");
  create_directories(place.parent_path(), error);
  if (error) throw cannot_save(place, error.message());
  if (access(place.parent_path().c_str(), W_OK) != 0)
    throw cannot_save(place, std::strerror(errno));
  return place;
}

/// A program that starts meanwhile reads the old profile or the new, never a part.
void save(const Profile& profile, const fs::path& place) {
  const std::string draft = fmt::format("{}.{}", place.c_str(), getpid());
  if (write_file(draft.c_str(), profile_text(profile)) &&
      std::rename(draft.c_str(), place.c_str()) == 0)
    return;
  const std::string cause = std::strerror(errno);
  std::remove(draft.c_str());
  throw cannot_save(place, cause);
}

void print_lapack(const Profile& profile) {
  const auto row = [](const std::string& name, const std::array<std::string, 3>& cells) {
    fmt::print("  {:<8} {:>18} {:>18} {:>18}\n", name, cells[0], cells[1], cells[2]);
  };
  const auto text = [](const Profile::LapackTime& time) {
    return time.is_measured() ? fmt::format("{} at {}", duration_text(time.seconds), time.order)
                              : "assumed";
  };
  fmt::print("\nLAPACK took these times, at these orders:\n");
  row("", {"CPU, threads 1", fmt::format("CPU, threads {}", profile.threads), "GPU"});
  for (std::size_t i = 0; i < probe::lapack.size(); ++i) {
    row(name_of(probe::lapack[i].routine()),
        {text(profile.one_thread.lapack[i]), text(profile.all_threads.lapack[i]),
         text(profile.gpu.lapack[i])});
  }
}

}  // namespace

void calibrate() {
  Complaints complaints;
  const Settings settings = read_settings(secure_getenv, complaints);
  show(complaints);
  const fs::path place = prepare_place(settings);
  const bool was_busy = is_busy();
  const Calibration calibration(measure_machine(settings));
  const Profile& profile = calibration.profile;
  const Machine machine = calibration.machine(settings, profile.threads);
  const auto gigaflops = [](const Profile::CpuTimes& times) {
    return flops(probe::square_product()) / times.square_product / 1e9;
  };
  fmt::print("CPU   {}\n", profile.hardware.processor);
  fmt::print("BLAS  {}: dgemm at {:.0f} GFLOP/s on one thread, {:.0f} on {}\n", profile.blas,
             gigaflops(profile.one_thread), gigaflops(profile.all_threads), profile.threads);
  if (profile.one_thread.guessed_transforms == 0)
    fmt::print("FFTW  not found with its thread library, so its speed is assumed\n");
  if (profile.gpu.name.empty()) {
    fmt::print(
        "GPU   none could be measured, so a data-centre card is assumed; `updraft info` says "
        "why\n");
  } else {
    fmt::print("GPU   {}: {:.3g} GB/s from ordinary memory, {:.2f} s to start\n", profile.gpu.name,
               machine.costs.link_byte_rate / 1e9, machine.costs.start_seconds);
  }
  print_lapack(profile);
  fmt::print("\nOnce the GPU has started, it takes calls from these sizes{}:\n",
             machine.ranks_per_gpu > 1 ? ", " + sharing_text(machine) : "");
  print_crossovers(calibration, machine, CpuBlas(settings).identity(profile));
  if (was_busy)
    fmt::print(
        "\nOther work was using the cores, which makes the CPU look slow. Calibrate again when "
        "they are idle.\n");
  save(profile, place);
  fmt::print("\nSaved {}\n", place.c_str());
}

}  // namespace updraft::cli
