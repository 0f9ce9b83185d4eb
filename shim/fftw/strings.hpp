#pragma once

#include "cpu_fallback/loaded_object.hpp"

namespace updraft {

// Updraft has fftw_version, fftw_cc and fftw_codelet_optim only so that programs can link to it.
// These run before any of the program's code.

/// Gives the real ones back to code that was loaded with a library that has them.
void restore_fftw_strings(const LoadedObject& self);

/// Does the same for each later plug-in and dlsym. See `resolve_variable`.
void make_fftw_strings_indirect(const LoadedObject& self, bool are_for_all);

}  // namespace updraft
