#include "cli/context.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "core/process_cores.hpp"

namespace updraft::cli {

std::string sharing_text(const Machine& machine) {
  return fmt::format("with {} processes taking turns on each GPU", machine.ranks_per_gpu);
}

Context::Context()
    : settings(read_settings(secure_getenv, complaints)),
      calibration(load_calibration(settings, complaints)) {}

Machine Context::machine() const {
  return calibration.machine(settings, ProcessCores().share_among(settings.rank.count));
}

}  // namespace updraft::cli
