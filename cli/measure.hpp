#pragma once

#include "dispatch/routing/profile.hpp"
#include "dispatch/settings/settings.hpp"

namespace updraft::cli {

/// Whether other work leaves this process much less than all of its cores' time.
bool is_busy();

/// Times the profile's calls on the CPU libraries and the first GPU, showing its progress. Without
/// a GPU, its solver, the CPU's LAPACK or FFTW, that part is left empty.
Profile measure_machine(const Settings& settings);

}  // namespace updraft::cli
