#pragma once

#include "cpu_fallback/loaded_object.hpp"

namespace updraft {

/// For a preload, before any of the program's code runs.
void withdraw_optional_names(const LoadedObject& self);

/// Whether dlsym must find this name, a stub's own text, only where it would without the preload.
bool is_withdrawn(const char* name);

}  // namespace updraft
