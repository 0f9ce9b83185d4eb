#include "cpu_fallback/search.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "core/forks_deferred.hpp"
#include "core/host_program.hpp"
#include "core/messages.hpp"
#include "cpu_fallback/scopes.hpp"

namespace updraft {
namespace {

/// The bases of libraries that can no longer be unloaded. Any beyond these are simply pinned again.
constinit std::array<std::atomic<Address>, 64> pinned{};

/// Leaves no error behind for the program's next dlerror.
void* look_up(void* scope, const char* name) {
  void* address = dlsym(scope, name);
  dlerror();
  return address;
}

/// Likewise.
void* open_library(const char* path, int flags) {
  const ForksDeferred deferred;
  void* handle = dlopen(path, RTLD_LAZY | flags);
  dlerror();
  return handle;
}

bool is_kept(const Definition& found) {
  const auto is_its_base = [&](Address base) { return base == found.base; };
  return !found.is_indirect && (found.is_from_start || std::ranges::any_of(pinned, is_its_base));
}

/// Null if the library has gone.
void* keep(const Definition& found, const char* name) {
  if (found.address == nullptr || is_kept(found)) return found.address;
  void* handle = open_library(found.path.c_str(), RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* address = look_up(handle, name);
  for (std::atomic<Address>& slot : pinned) {
    Address vacant = 0;
    if (address != found.address || slot.compare_exchange_strong(vacant, found.base)) break;
  }
  return address;
}

/// A plug-in's constructor may be waiting for this thread, while it holds the lock that dlopen
/// takes. Until the library is pinned, it is safe only for the call that its plug-in is making.
Provider keep_without_waiting(const Definition& found, const char* name) {
  // Names the process, since the thread does not follow a fork.
  static constinit std::atomic<pid_t> pinning = 0;
  if (is_kept(found) || found.is_indirect || gettid() == getpid()) return {keep(found, name)};
  try {
    const SignalsBlocked blocked;
    if (pinning.exchange(getpid()) != getpid()) {
      std::thread([found, text = std::string(name)] {
        keep(found, text.c_str());
        pinning = 0;
      }).detach();
    }
  } catch (const std::system_error&) {
    pinning = 0;
  }
  return {found.address, Validity::this_call};
}

Definition beside(const char* name, const void* address) {
  Definition found;
  Scopes::inspect([&](const Scopes& scopes) { found = scopes.beside(name, address); });
  return found;
}

std::vector<Definition> everywhere(const char* name) {
  std::vector<Definition> all;
  Scopes::inspect([&](const Scopes& scopes) { all = scopes.everywhere(name); });
  return all;
}

/// Takes what the loader itself found, unless that is in a copy of Updraft.
void* accept(void* address, const char* name) { return keep(beside(name, address), name); }

}  // namespace

// A library that turned global later may have come too late to be bound to a plug-in, as MKL does
// at its first call. So it serves only callers that have no other.
Provider find_displaced_symbol(const char* name, const void* caller) {
  Definition found;
  Scopes::inspect([&](const Scopes& scopes) {
    found = scopes.at_start(name);
    if (found.address == nullptr) found = scopes.for_plugin(name, caller);
    if (found.address == nullptr) found = scopes.for_importer(name, caller);
  });
  if (found.is_from_start) return {keep(found, name), Validity::every_caller};
  if (found.address != nullptr) return keep_without_waiting(found, name);
  return {links_to_updraft(caller) ? nullptr : accept(look_up(RTLD_NEXT, name), name)};
}

bool links_to_updraft(const void* caller) {
  bool links = false;
  Scopes::inspect([&](const Scopes& scopes) { links = scopes.links_to_updraft(caller); });
  return links;
}

void* find_loaded_symbol(const char* name, const std::function<bool(void*)>& suits) {
  for (const Definition& found : everywhere(name)) {
    void* address = keep(found, name);
    if (address != nullptr && (!suits || suits(address))) return address;
  }
  return nullptr;
}

void* peek_loaded_symbol(const char* name, const std::function<bool(void*)>& suits) {
  for (const Definition& found : everywhere(name)) {
    if (!found.is_indirect && suits(found.address)) return found.address;
  }
  return nullptr;
}

bool is_defined_ahead(const char* name) {
  bool found = false;
  Scopes::inspect([&](const Scopes& scopes) { found = scopes.is_ahead(name); });
  return found;
}

void* load_symbol(const char* name, const char* path) {
  const SignalsBlocked blocked;  // OpenBLAS starts its threads as it loads.
  void* handle = open_library(path, RTLD_LOCAL);
  return handle != nullptr ? accept(look_up(handle, name), name) : nullptr;
}

void* load_symbol(const char* name, const DefaultLibraries& defaults) {
  for (const char* path : defaults) {
    if (void* address = load_symbol(name, path)) return address;
  }
  return nullptr;
}

void* find_sibling_symbol(const char* name, const void* address) {
  const Definition found = beside(name, address);
  return found.is_indirect ? keep(found, name) : found.address;
}

std::string file_defining(const char* name, const void* address) {
  return beside(name, address).path;
}

void report_missing(const char* name, const DefaultLibraries& defaults) {
  give_up(127, "no CPU library provides %s; install %s", name, defaults[0]);
}

std::uint64_t library_changes() {
  std::uint64_t count = 0;
  const auto read = [](dl_phdr_info* object, std::size_t, void* result) {
    *static_cast<std::uint64_t*>(result) = object->dlpi_adds + object->dlpi_subs;
    return 1;
  };
  walk_loaded_objects(read, &count);
  return count;
}

}  // namespace updraft
