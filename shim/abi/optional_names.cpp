// Not every BLAS has gemm3m, gemmt, gemmtr, the batches or LAPACK, and not every program has FFTW
// or its threads, so programs probe for them, by weak reference or by dlsym. Before any of the
// program's code runs, this takes back those that a probe would not have found without the preload.
// Later probes of the names that stay are answered by shim/abi/resolver.cpp.

#include "shim/abi/optional_names.hpp"

#include <array>

extern "C" [[gnu::visibility("hidden")]] const char updraft_optional_stubs_begin,
    updraft_optional_stubs_end;

namespace updraft {
namespace {

bool is_optional_stub(Address address) {
  return address >= address_of(&updraft_optional_stubs_begin) &&
         address < address_of(&updraft_optional_stubs_end);
}

bool is_self(const LoadedObject& object) { return object.holds(&updraft_optional_stubs_begin); }

bool is_defined_elsewhere(std::string_view name) {
  return any_loaded_object([&](const LoadedObject& object) {
    return !is_self(object) && object.definition(name) != nullptr;
  });
}

void clear_weak_references(const LoadedObject& object, const LoadedObject& self) {
  for (const Elf64_Rela& relocation : object.relocations()) {
    const Elf64_Sym& symbol = object.symbol_of(relocation);
    if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
    const Address& slot = *pointer_to<Address>(object.base() + relocation.r_offset);
    const Address null = 0;
    const std::string_view name = object.name_of(symbol);
    const bool optional = is_optional_stub(slot) || (slot != 0 && self.holds(pointer_to(slot)) &&
                                                     name.find("fftw") != name.npos);
    if (optional && !is_defined_elsewhere(name)) object.overwrite(&slot, &null, sizeof null);
  }
}

// Each object is asked for all the names at once, since reading its tables is the slow part.
void hide_definitions(const LoadedObject& self) {
  std::array<const Elf64_Sym*, 768> room{};  // More than there are. Nothing may be allocated yet.
  std::span absent(room.data(), 0);
  for (const Elf64_Sym& symbol : self.symbols()) {
    if (!is_optional_stub(self.base() + symbol.st_value) || absent.size() == room.size()) continue;
    absent = {room.data(), absent.size() + 1};
    absent.back() = &symbol;
  }
  any_loaded_object([&](const LoadedObject& object) {
    const auto is_defined = [&](const Elf64_Sym* symbol) {
      return object.definition(self.name_of(*symbol)) != nullptr;
    };
    if (!is_self(object))
      absent = {absent.begin(), std::remove_if(absent.begin(), absent.end(), is_defined)};
    return false;
  });
  self.hide_all(
      [&](const Elf64_Sym& symbol) { return std::ranges::binary_search(absent, &symbol); });
}

}  // namespace

// A program that starts with no BLAS may yet load a plug-in whose library has these names, so they
// stay visible there.
void withdraw_optional_names(const LoadedObject& self) {
  any_loaded_object([&](const LoadedObject& object) {
    if (!is_self(object)) clear_weak_references(object, self);
    return false;
  });
  if (is_defined_elsewhere("dgemm_")) hide_definitions(self);
}

}  // namespace updraft
