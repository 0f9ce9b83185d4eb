#pragma once

// Finds definitions in the real CPU libraries, never in a copy of Updraft. A library that supplies
// one is kept loaded from then on.

#include <array>
#include <cstdint>

namespace updraft {

/// The libraries to load, in order, for a program that has none with the name.
using DefaultLibraries = std::array<const char*, 2>;

/// The next definition in the global scope, which is the same for every caller, or null.
void* find_global_symbol(const char* name);

/// The definition for the code at `caller` when there is no global one. If no library has the name,
/// the process ends with a message and status 127, as it would have in the dynamic loader.
void* find_local_symbol(const char* name, const void* caller, const DefaultLibraries& defaults);

/// The first definition in any library now loaded, however it was loaded, or null.
void* find_loaded_symbol(const char* name);

/// A name from the library that holds `address`, or from those it depends on, or null.
void* find_sibling_symbol(const char* name, const void* address);

/// Changes whenever a library is loaded.
std::uint64_t libraries_ever_loaded();

/// Every copy of Updraft exports this, so that none mistakes another for the CPU library.
extern "C" [[gnu::visibility("default")]] const char* updraft_version();

}  // namespace updraft
