#pragma once

// Finds definitions in the real CPU libraries, never in a copy of Updraft. A library that supplies
// one is kept loaded from then on.

#include <array>
#include <cstdint>

namespace updraft {

/// The libraries to load, in order, for a program that has none with the name.
using DefaultLibraries = std::array<const char*, 2>;

struct Provider {
  void* address = nullptr;
  bool is_global = false;  ///< It is the same for every caller.
};

/// What the code at `caller` would have called without Updraft: the next definition in the global
/// scope, or else the one in its own. The address is null if there is neither.
Provider find_displaced_symbol(const char* name, const void* caller);

/// Whether the code at `caller` is the main program, or a library linked to Updraft.
bool depends_on_updraft(const void* caller);

/// The first definition in any loaded library, or else in one of `defaults`, or null.
void* find_any_symbol(const char* name, const DefaultLibraries& defaults);

/// Ends the process with a message and status 127, as the dynamic loader would have.
[[noreturn]] void report_missing(const char* name, const DefaultLibraries& defaults);

/// A name from the library at `path`, which is loaded if need be, or null.
void* load_symbol(const char* name, const char* path);

/// The first definition in any library now loaded, however it was loaded, or null.
void* find_loaded_symbol(const char* name);

/// A name from the library that holds `address`, or from those it depends on, or null.
void* find_sibling_symbol(const char* name, const void* address);

/// Changes whenever a library is loaded.
std::uint64_t libraries_ever_loaded();

/// Every copy of Updraft exports this, so that none mistakes another for the CPU library.
extern "C" [[gnu::visibility("default")]] const char* updraft_version();

}  // namespace updraft
