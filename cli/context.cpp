#include "cli/context.hpp"

#include <cstdlib>

#include "core/process_cores.hpp"

namespace updraft::cli {

Context::Context()
    : settings(read_settings(secure_getenv, complaints)),
      calibration(load_calibration(settings, complaints)) {}

Machine Context::machine() const {
  return calibration.machine(settings, ProcessCores().share_among(settings.rank.count));
}

}  // namespace updraft::cli
