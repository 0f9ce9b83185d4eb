#include "cpu_fallback/search.hpp"

#include <dlfcn.h>
#include <link.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/host_program.hpp"

namespace updraft {
namespace {

struct CloseLibrary {
  void operator()(void* handle) const { dlclose(handle); }
};
using Library = std::unique_ptr<void, CloseLibrary>;

Library already_loaded(const char* path) { return Library(dlopen(path, RTLD_LAZY | RTLD_NOLOAD)); }

const link_map* object_at(const void* address) {
  Dl_info info;
  void* object = nullptr;
  const bool found = address != nullptr && dladdr1(address, &info, &object, RTLD_DL_LINKMAP) != 0;
  return found ? static_cast<const link_map*>(object) : nullptr;
}

bool is_main_program(const link_map& object) { return *object.l_name == '\0'; }

Library library_at(const void* address) {
  const link_map* object = object_at(address);
  return object == nullptr || is_main_program(*object) ? nullptr : already_loaded(object->l_name);
}

/// Leaves no error behind for the program's next dlerror.
void* look_up(void* scope, const char* name) {
  void* address = dlsym(scope, name);
  dlerror();
  return address;
}

/// Returns the address if a real CPU library holds it, and keeps that library loaded. Julia's
/// libblastrampoline is not one for the 64-bit names, since it may be forwarding those to us.
void* accept(void* address, std::string_view name) {
  Library library = library_at(address);
  if (!library) return nullptr;
  const auto defines = [&](const char* mark) {
    return object_at(look_up(library.get(), mark)) == object_at(address);
  };
  if (defines("updraft_version") || (name.ends_with("64_") && defines("lbt_forward")))
    return nullptr;
  static_cast<void>(library.release());
  return address;
}

void* find_in(const Library& library, const char* name) {
  return library ? accept(look_up(library.get(), name), name) : nullptr;
}

std::vector<std::string> loaded_paths() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* object, std::size_t, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

/// How many objects were loaded before this one; all of them if it is null.
std::size_t load_position(const link_map* object) {
  std::pair<const link_map*, std::size_t> search{object, 0};
  const auto pass = [](dl_phdr_info* next, std::size_t, void* state) {
    auto& [wanted, position] = *static_cast<decltype(search)*>(state);
    if (wanted != nullptr && next->dlpi_name == wanted->l_name) return 1;
    ++position;
    return 0;
  };
  dl_iterate_phdr(pass, &search);
  return search.second;
}

constinit std::size_t objects_at_start = SIZE_MAX;
[[gnu::constructor]] void count_objects_at_start() { objects_at_start = load_position(nullptr); }

}  // namespace

const char* updraft_version() { return UPDRAFT_VERSION; }

void* find_loaded_symbol(const char* name) {
  for (const std::string& path : loaded_paths()) {
    if (void* address = find_in(already_loaded(path.c_str()), name)) return address;
  }
  dlerror();
  return nullptr;
}

// A library that turned global after the caller was loaded came too late to be bound to it. MKL
// does so by itself, at its first call.
Provider find_displaced_symbol(const char* name, const void* caller) {
  if (void* address = accept(look_up(RTLD_NEXT, name), name)) {
    const std::size_t position = load_position(object_at(address));
    if (position < objects_at_start) return {address, true};
    if (position < load_position(object_at(caller))) return {address};
  }
  return {find_sibling_symbol(name, caller)};
}

bool depends_on_updraft(const void* caller) {
  const Library library = library_at(caller);
  return !library || look_up(library.get(), "updraft_version") != nullptr;
}

void* find_sibling_symbol(const char* name, const void* address) {
  return find_in(library_at(address), name);
}

void* find_any_symbol(const char* name, const DefaultLibraries& defaults) {
  void* address = find_loaded_symbol(name);
  for (const char* path : defaults) {
    if (address == nullptr) address = load_symbol(name, path);
  }
  return address;
}

void report_missing(const char* name, const DefaultLibraries& defaults) {
  give_up(127, "no CPU library provides %s; install %s", name, defaults[0]);
}

void* load_symbol(const char* name, const char* path) {
  const SignalsBlocked blocked;  // OpenBLAS starts its threads as it loads.
  void* address = find_in(Library(dlopen(path, RTLD_LAZY | RTLD_LOCAL)), name);
  dlerror();
  return address;
}

std::uint64_t libraries_ever_loaded() {
  std::uint64_t count = 0;
  const auto read = [](dl_phdr_info* object, std::size_t, void* result) {
    *static_cast<std::uint64_t*>(result) = object->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read, &count);
  return count;
}

}  // namespace updraft
