#pragma once

#include "cpu_fallback/loaded_object.hpp"

namespace updraft {

/// Turns the stubs into indirect functions, so that the loader asks us at each later binding. They
/// cannot be built so: a library bound at the start would call a resolver before we are relocated.
void make_exports_indirect(const LoadedObject& self);

/// The offset is from the library's base.
void make_indirect(Elf64_Sym& symbol, Address resolver_offset);

/// For the resolver of a variable, which was called from `place`. Code gets the variable that it
/// would have had without Updraft, and failing that `own`. Unless that `is_for_all`, a probe finds
/// it only from code that is linked to Updraft.
void* resolve_variable(const char* name, void* own, bool is_for_all, const void* place);

/// Whether a call to the name from `caller` would find a CPU library. They may load one to see.
bool can_serve_blas(const char* name, const void* caller);
bool can_serve_fftw(const char* name, const void* caller);

}  // namespace updraft
