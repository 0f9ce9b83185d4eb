#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/context.hpp"
#include "cli/cpu_libraries.hpp"
#include "core/fftw_name.hpp"
#include "dispatch/backend_loader.hpp"
#include "dispatch/report/nvtx.hpp"
#include "dispatch/report/units.hpp"
#include "dispatch/settings/options.hpp"
#include "dispatch/settings/text_parsing.hpp"
#include "multi_gpu/watching/write_watch.hpp"

namespace updraft::cli {
namespace {

/// Prints what is there, and gathers what is not.
class Survey {
 public:
  void print() {
    fmt::print("Updraft {}\n\nGPUs\n", UPDRAFT_VERSION);
    list_gpus();
    fmt::print("\nKeeping matrices on the GPU\n");
    list_keeping();
    fmt::print("\nLibraries (a program that has its own BLAS or FFTW keeps it)\n");
    list_own_libraries();
    list_cpu_libraries();
    fmt::print("\nSettings\n");
    list_files();
    list_settings();
    check_variables();
    fmt::print("\n{}\n", to_mend_.empty() ? "Nothing is missing." : "To mend");
    for (const std::string& line : to_mend_) fmt::print("  - {}\n", line);
  }

 private:
  static void row(std::string_view name, std::string_view value, std::string_view origin = "") {
    fmt::print("  {}\n", trimmed(fmt::format("{:<20} {:<10} {}", name, value, origin)));
  }

  void no_gpu(std::string_view cause, std::string_view remedy) {
    row("none", "");
    to_mend_.push_back(fmt::format("No call can be offloaded: {}. {}", cause, remedy));
  }

  void list_gpus() {
    Backend* backend = nullptr;
    std::string error;
    Status status = BackendLoader(settings_.backend).load(backend, error);
    if (status.code == Status::Code::no_device)
      return no_gpu(status.reason, "Install NVIDIA's driver, or give this container a GPU.");
    if (!status.ok())
      return no_gpu(
          status.reason,
          "The module needs the cuBLAS and cuFFT that it was built with: see LD_LIBRARY_PATH.");
    int count = 0;
    status = backend->count_devices(count);
    if (status.code == Status::Code::failed)
      return no_gpu(status.reason, "Check nvidia-smi, and update NVIDIA's driver.");
    if (count == 0) return no_gpu("CUDA sees no GPU", "Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
    for (int ordinal = 0; ordinal < count; ++ordinal) list_gpu(*backend, ordinal);
    if (!settings_.gpus.empty() && std::ranges::max(settings_.gpus) >= count)
      to_mend_.push_back(fmt::format(
          "No call can be offloaded: gpus names a GPU above {}. Take it out.", count - 1));
    if (settings_.profile.empty())
      to_mend_.emplace_back(
          "Routing uses cautious defaults. `updraft calibrate` fits it to this machine.");
  }

  void list_gpu(Backend& backend, int ordinal) {
    const std::string name = fmt::format("GPU {}", ordinal);
    if (settings_.gpus.empty() ? ordinal >= max_devices
                               : std::ranges::count(settings_.gpus, ordinal) == 0)
      return row(name, "left out by the setting gpus");
    Device* device = nullptr;
    if (const Status status = backend.open(ordinal, settings_.arithmetic, device); !status.ok()) {
      to_mend_.push_back(
          fmt::format("{} does not start: {}. Check nvidia-smi, or leave it out of gpus.", name,
                      status.reason));
      return row(name, "does not start");
    }
    const DeviceInfo card = device->info();
    row(name, fmt::format("{}, {} free of {}, {:.3g} TFLOP/s in single and {:.3g} in double",
                          card.name.data(), size_text(card.free_bytes), size_text(card.total_bytes),
                          card.rates.single_precision / 1e12, card.rates.double_precision / 1e12));
    Index workspace = 0;
    const SolverStep step{SolverStep::Kind::cholesky, imagined_gemm(Precision::d, 256, 256, 1).c};
    if (const Status status = device->prepare(step, workspace); !status.ok()) {
      to_mend_.push_back(
          fmt::format("LAPACK cannot be offloaded to {}: {} failed ({}). Check LD_LIBRARY_PATH and "
                      "the CUBLAS_ variables.",
                      name, status.action, status.reason));
    }
    if (settings_.arithmetic.emulates_double && !card.can_emulate_double) {
      to_mend_.push_back(
          fmt::format("fp64_emulation does nothing on {}. It needs compute capability 8, and "
                      "cuBLAS 13.1 at build and run time.",
                      name));
    }
  }

  void list_keeping() const {
    if (!settings_.keep_operands) return row("off", "by the setting keep_operands");
    const std::optional<WatchObstacle> obstacle = obstacle_to_watching();
    if (!obstacle) return row("automatic", "the kernel records writes");
    const WatchObstacleText& text = text_of(*obstacle);
    row("only by promise", "with updraft_keep in C, or updraft.keep in Python");
    row("why", text.cause);
    row("to make it automatic", text.remedy);
  }

  void list_own_libraries() {
    const auto list = [&](const char* name, const char* file, const char* remedy) {
      const std::filesystem::path path = library_folder() / file;
      row(name, exists(path) ? path.c_str() : "missing");
      if (!exists(path)) to_mend_.push_back(fmt::format("{} is missing. {}", path.c_str(), remedy));
    };
    list("Updraft", library_file, "Install Updraft again.");
    if (settings_.backend.empty())
      list("CUDA module", cuda_module_file, "Install the CUDA toolkit, and build again.");
    if (const auto older = library_folder() / cuda12_module_file; exists(older))
      row("CUDA 12 module", older.c_str());
    row("NVTX ranges", nvtx::is_built_in() ? "built in" : "not built in");
  }

  void list_cpu_libraries() {
    const CpuBlas blas(settings_);
    if (!blas.is_found()) {
      row("BLAS", "missing");
      to_mend_.emplace_back(
          "A relinked program would find no BLAS. Install OpenBLAS, or set cpu_blas.");
    } else {
      row("BLAS", blas.path(),
          blas.threads() > 0 ? fmt::format("(threads: {})", blas.threads()) : "");
    }
    for (const FftwFamily& family : fftw_families) {
      const std::string path = CpuFftw(settings_, family.prefix).path();
      row(family.library, path.empty() ? "missing" : path);
      if (path.empty() && family.precision) {
        to_mend_.push_back(fmt::format(
            "A relinked program would find no {}. Install FFTW, or set cpu_fftw.", family.library));
      }
    }
  }

  void list_files() const {
    row("config file", settings_.config_file.empty() ? "none" : settings_.config_file);
    const bool is_in_use = context_.calibration.profile.threads > 0;
    row("calibration", settings_.profile.empty() ? "none" : settings_.profile,
        settings_.profile.empty() || is_in_use ? "" : "(ignored)");
  }

  void list_settings() const {
    const auto assigned = [](const Assignment& assignment) {
      return "from " + (assignment.place.empty()
                            ? assignment.quotation.substr(0, assignment.quotation.find('='))
                            : assignment.place);
    };
    const auto or_unset = [](std::string_view text) { return text.empty() ? "unset" : text; };
    for (const Option& option : options()) {
      if (const Assignment* set = settings_.last_assignment_to(option.key)) {
        row(option.key, or_unset(set->text), assigned(*set));
      } else if (option.kind != Option::Kind::thresholds) {
        row(option.key, or_unset(option.default_text), "by default");
      }
    }
    const std::vector<Routine> routines = offloadable_routines();
    for (const Assignment& set : settings_.assignments) {
      const auto is_set_by_it = [&](Routine routine) {
        return settings_.thresholds.of(routine).source == set.source();
      };
      if (std::ranges::any_of(routines, is_set_by_it)) row(set.key, set.text, assigned(set));
    }
  }

  void check_variables() {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      std::string_view rest = *entry;
      const std::string_view name = take_until(rest, "=");
      const auto is_named = [&](const Option& option) { return option.variable() == name; };
      if (name.starts_with("UPDRAFT_") && name != "UPDRAFT_CONFIG" &&
          std::ranges::none_of(options(), is_named))
        to_mend_.push_back(
            fmt::format("{} is set, but is not a setting. Check its spelling.", name));
    }
  }

  const Context context_;
  const Settings& settings_ = context_.settings;
  std::vector<std::string> to_mend_ = context_.complaints;
};

}  // namespace

void info() { Survey().print(); }

}  // namespace updraft::cli
