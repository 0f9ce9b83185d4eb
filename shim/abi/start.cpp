// Adjusts the exports to the process, once all that was loaded with Updraft has been relocated. It
// may run before the C library's own constructor, so it uses only the loader and system calls.

#include "cpu_fallback/forked_child.hpp"
#include "shim/abi/optional_names.hpp"
#include "shim/abi/resolver.hpp"
#include "shim/fftw/strings.hpp"

namespace updraft {
namespace {

bool is_self(const LoadedObject& object) { return object.holds(reinterpret_cast<void*>(&is_self)); }

/// Whether Updraft is some object's dependency, or came by dlopen: preloads come before the C
/// library.
bool was_asked_for() {
  bool asked = false;
  bool seen_self = false;
  return any_loaded_object([&](const LoadedObject& object) {
    seen_self |= is_self(object);
    object.for_each_needed(
        [&](std::string_view name) { asked |= name.find("libupdraft") != name.npos; });
    return asked || (!seen_self && object.is_called("libc.so.6"));
  });
}

[[gnu::constructor]] void adjust_exports() {
  release_loader_lock_in_children();
  any_loaded_object([](const LoadedObject& self) {
    if (!is_self(self)) return false;
    restore_fftw_strings(self);
    // A program that links to Updraft has chosen it for all its names.
    const bool is_chosen = was_asked_for();
    if (!is_chosen) withdraw_optional_names(self);
    make_fftw_strings_indirect(self, is_chosen);
    make_exports_indirect(self);
    return true;
  });
}

}  // namespace
}  // namespace updraft
