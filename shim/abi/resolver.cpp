// Gives the address of an exported name to each relocation, lazy binding and dlsym after the start.
//
// A name that the program started with means one function to everyone, and so has one address, its
// stub's. Any other may mean a different library to each plug-in, and gets a new thunk. The thunk
// tells whose call it is, and is never given to a plug-in that takes the place of an unloaded one.

#include "shim/abi/resolver.hpp"

#include <dlfcn.h>
#include <unistd.h>
#include <unwind.h>

#include <utility>

#include "core/forks_deferred.hpp"
#include "core/host_program.hpp"
#include "cpu_fallback/scopes.hpp"
#include "cpu_fallback/search.hpp"
#include "shim/abi/optional_names.hpp"
#include "shim/abi/thunks.hpp"

namespace updraft {
namespace {

/// The circumstances of a binding by the loader.
struct Occasion {
  const void* place_in_loader;
  pid_t thread;

  bool operator==(const Occasion&) const = default;
};

/// The state of one name, which starts as zeros. Only its first member is used without the lock
/// that a walk of the loaded objects holds.
struct Export {
  Entry of_stub;
  std::uint64_t changes;  ///< The rest is of thunks made since a library last came or went.
  Entry* looked_up;
  Entry* relocated;
  Occasion occasion;

  void forget_old_thunks() {
    const std::uint64_t now = library_changes();
    if (std::exchange(changes, now) != now) looked_up = relocated = nullptr;
  }
};

static_assert(sizeof(Export) == UPDRAFT_EXPORT_BYTES);

enum class Source : std::uint8_t { none, start, plugin };

bool is_loader(const LoadedObject& object) { return object.definition("_rtld_global") != nullptr; }

bool is_glibc(const LoadedObject& object) {
  return is_loader(object) || object.is_called("libc.so.6") || object.is_called("libdl.so.2");
}

template <class Predicate>
bool is_in(const void* address, Predicate is_such) {
  bool is = false;
  any_loaded_object([&](const LoadedObject& object) {
    is = object.holds(address) && is_such(object);
    return object.holds(address);
  });
  return is;
}

// It runs for every binding, so it avoids the cost of a Scopes.
Source source_of(std::string_view name) {
  const std::size_t from_start = Scopes::objects_at_start();
  std::size_t seen = 0;
  bool is_after_self = false;
  const bool found = any_loaded_object([&](const LoadedObject& object) {
    is_after_self |= object.holds(name.data());
    return (++seen > from_start || is_after_self) && provides(object, name);
  });
  if (!found) return Source::none;
  return seen <= from_start ? Source::start : Source::plugin;
}

/// Whether the object was given the stub's address at the start, and so counts on calling it.
bool has_found(const LoadedObject& object, const Elf64_Sym& symbol, const char* name) {
  return std::ranges::any_of(object.relocations(), [&](const Elf64_Rela& relocation) {
    return &object.symbol_of(relocation) == &symbol &&
           *pointer_to<void*>(object.base() + relocation.r_offset) == code_of_stub(name);
  });
}

/// Whether only weak references want the name, from code that is not linked to Updraft.
bool is_only_probed(const char* name) {
  bool is_probed = false;
  bool is_needed = false;
  Scopes::inspect([&](const Scopes& scopes) {
    for (const LoadedObject& object : scopes.objects()) {
      const Elf64_Sym* symbol = object.reference(name);
      if (symbol == nullptr) continue;
      const bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
                           scopes.linked_width(symbol) == IntegerWidth::unknown &&
                           !has_found(object, *symbol, name);
      (is_weak ? is_probed : is_needed) = true;
    }
  });
  return is_probed && !is_needed;
}

/// The first address outside glibc on the stack above `place_in_glibc`, or null.
const void* caller_of_dlsym(const void* place_in_glibc) {
  struct Search {
    const void* start;
    bool has_started = false;
    const void* found = nullptr;
  } search{place_in_glibc};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& state = *static_cast<Search*>(data);
    const void* address = pointer_to(_Unwind_GetIP(frame));
    state.has_started |= address == state.start;
    if (!state.has_started || is_in(address, is_glibc)) return _URC_NO_REASON;
    state.found = address;
    return _URC_NORMAL_STOP;
  };
  const ForksDeferred deferred;
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

/// A variable is bound during dlopen, whose objects are the last loaded and search one scope.
const void* in_newest_object() {
  const void* address = nullptr;
  any_loaded_object([&](const LoadedObject& object) {
    address = object.any_address();
    return false;
  });
  return address;
}

/// A name's address must be the same throughout what one dlopen loads, so those bindings share a
/// thunk. Lazy bindings never do: each is made at another place in the loader, and called at once.
void* resolve_for_loader(Export& state, const char* name, const Occasion& occasion) {
  const Entry* entry = nullptr;
  any_loaded_object([&](const LoadedObject&) {
    state.forget_old_thunks();
    if (state.relocated == nullptr || state.occasion != occasion ||
        state.relocated->binding != nullptr)
      state.relocated = make_thunk(name);
    state.occasion = occasion;
    entry = state.relocated;
    return true;
  });
  return entry != nullptr ? code_of_thunk(*entry) : code_of_stub(name);
}

/// Each object gets one thunk, however often it asks.
void* resolve_for_dlsym(Export& state, const char* name, const void* caller) {
  Entry* entry = nullptr;
  Scopes::inspect([&](const Scopes& scopes) {
    const LoadedObject* object = scopes.holding(caller);
    if (object == nullptr) object = &scopes.objects().front();
    if (scopes.is_from_start(object) && scopes.is_from_start(scopes.holding(name))) return;
    state.forget_old_thunks();
    entry = state.looked_up;
    while (entry != nullptr && entry->asker != object->any_address()) entry = entry->older;
    if (entry != nullptr) return;
    entry = make_thunk(name);
    if (entry == nullptr) return;
    entry->asker = object->any_address();
    entry->older = std::exchange(state.looked_up, entry);
  });
  return entry != nullptr ? code_of_thunk(*entry) : code_of_stub(name);
}

bool can_serve(const char* name, const void* caller) {
  const bool is_fftw = std::string_view(name).find("fftw") != std::string_view::npos;
  return is_fftw ? can_serve_fftw(name, caller) : can_serve_blas(name, caller);
}

/// A lookup that fails here leaves the message that the program's dlerror must then return.
void* fail_lookup(const char* name) {
  return dlsym(RTLD_NEXT, (std::string(name) + " (no CPU library has it)").c_str());
}

}  // namespace

/// Each stub's resolver jumps here.
extern "C" void* updraft_resolve(void* export_state, const char* name) try {
  auto& state = *static_cast<Export*>(export_state);
  const void* place = __builtin_return_address(0);
  const ThreadStateGuard guard;
  const Source source = source_of(name);
  if (source == Source::start) return code_of_stub(name);
  if (is_in(place, is_loader)) {
    if (source == Source::none && is_only_probed(name)) return nullptr;
    return resolve_for_loader(state, name, {place, gettid()});
  }
  const void* caller = caller_of_dlsym(place);
  if (is_in(caller, std::mem_fn(&LoadedObject::is_updraft))) return code_of_stub(name);
  // Whoever asks libupdraft64 for a name has 64-bit integers, as its own calls do.
  if (linked_width(name) == IntegerWidth::bits64 && linked_width(caller) == IntegerWidth::unknown)
    caller = name;
  if (is_withdrawn(name) && linked_width(caller) == IntegerWidth::unknown &&
      peek_displaced_symbol(name, caller) == nullptr)
    return fail_lookup(name);
  if (source == Source::none && !can_serve(name, caller)) return fail_lookup(name);
  return resolve_for_dlsym(state, name, caller);
} catch (const std::bad_alloc&) {
  return code_of_stub(name);
}

void* resolve_variable(const char* name, void* own, bool is_for_all, const void* place) try {
  const ThreadStateGuard guard;
  const bool is_relocation = is_in(place, is_loader);
  const void* caller = is_relocation ? in_newest_object() : caller_of_dlsym(place);
  if (!is_relocation && is_in(caller, std::mem_fn(&LoadedObject::is_updraft))) return own;
  if (void* real = peek_displaced_symbol(name, caller)) return real;
  if (is_for_all || linked_width(caller) != IntegerWidth::unknown) return own;
  if (!is_relocation) return fail_lookup(name);
  return is_only_probed(name) ? nullptr : own;
} catch (const std::bad_alloc&) {
  return own;
}

void make_indirect(Elf64_Sym& symbol, Address resolver_offset) {
  symbol.st_value = resolver_offset;
  symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
}

void make_exports_indirect(const LoadedObject& self) {
  self.edit_symbols([&](Elf64_Sym& symbol) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_value == 0 ||
        ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
        std::string_view(self.name_of(symbol)).starts_with("updraft_"))
      return;
    make_indirect(symbol, symbol.st_value + UPDRAFT_RESOLVER_OFFSET);
  });
}

}  // namespace updraft
