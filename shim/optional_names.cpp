// Not every BLAS has gemm3m, gemmt, gemmtr and the batches, so programs probe for them, by weak
// reference or by dlsym. Before any of the program's code runs, this takes back those that a probe
// would not have found without the preload. Any name that stays works, if need be through gemm.
//
// It may run before the C library's own constructor, so it uses only the loader and system calls.
// An IFUNC could not do this: a library bound at load would call it before we are relocated.

#include <sys/auxv.h>
#include <sys/mman.h>

#include "cpu_fallback/loaded_object.hpp"

extern "C" [[gnu::visibility("hidden")]] const char updraft_optional_stubs_begin,
    updraft_optional_stubs_end;

namespace updraft {
namespace {

bool is_optional_stub(Address address) {
  return address >= address_of(&updraft_optional_stubs_begin) &&
         address < address_of(&updraft_optional_stubs_end);
}

bool is_self(const LoadedObject& object) { return object.holds(&updraft_optional_stubs_begin); }

bool is_defined_elsewhere(const char* name) {
  return any_loaded_object([&](const LoadedObject& object) {
    return !is_self(object) && object.definition(name) != nullptr;
  });
}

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

/// Leaves the word alone if the system forbids the change.
void clear(const LoadedObject& object, Address& word) {
  const Address page_bytes = getauxval(AT_PAGESZ);
  const Address page = address_of(&word) / page_bytes * page_bytes;
  const Elf64_Word flags = object.segment_at(address_of(&word), PT_LOAD)->p_flags;
  // The loader protects only the pages that end within this segment.
  const bool sealed = object.segment_at(page + page_bytes - 1, PT_GNU_RELRO) != nullptr;
  const int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0) |
                         ((flags & PF_W) != 0 && !sealed ? PROT_WRITE : 0);
  if (mprotect(pointer_to(page), page_bytes, protection | PROT_WRITE) != 0) return;
  word = 0;
  mprotect(pointer_to(page), page_bytes, protection);
}

void clear_weak_references(const LoadedObject& object) {
  for (const Elf64_Rela& relocation : object.relocations()) {
    const Elf64_Sym& symbol = object.symbol_of(relocation);
    if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
    Address& slot = *pointer_to<Address>(object.base() + relocation.r_offset);
    if (is_optional_stub(slot) && !is_defined_elsewhere(object.name_of(symbol)))
      clear(object, slot);
  }
}

/// The loader passes over a symbol whose value is zero.
void hide_definitions(const LoadedObject& self) {
  for (Elf64_Sym& symbol : self.symbols()) {
    if (is_optional_stub(self.base() + symbol.st_value) &&
        !is_defined_elsewhere(self.name_of(symbol))) {
      clear(self, symbol.st_value);
    }
  }
}

// A program that links to Updraft has chosen it as its BLAS. One that starts with no BLAS may yet
// load a plug-in whose library has these names, so they stay visible there.
[[gnu::constructor]] void withdraw_optional_names() {
  if (was_asked_for()) return;
  any_loaded_object([](const LoadedObject& object) {
    if (!is_self(object)) {
      clear_weak_references(object);
    } else if (is_defined_elsewhere("dgemm_")) {
      hide_definitions(object);
    }
    return false;
  });
}

}  // namespace
}  // namespace updraft
