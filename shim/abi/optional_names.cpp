// Not every BLAS has gemm3m, gemmt, gemmtr, the batches or LAPACK, and not every program has FFTW
// or its threads, so programs probe for them, by weak reference or by dlsym. Before any of the
// program's code runs, this takes back those that a probe would not have found without the preload.
// Later probes are answered by shim/abi/resolver.cpp.

#include "shim/abi/optional_names.hpp"

extern "C" [[gnu::visibility("hidden")]] const char updraft_optional_stubs_begin,
    updraft_optional_stubs_end;

namespace updraft {
namespace {

constinit bool starts_with_blas = false;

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

}  // namespace

void withdraw_optional_names(const LoadedObject& self) {
  any_loaded_object([&](const LoadedObject& object) {
    if (!is_self(object)) clear_weak_references(object, self);
    return false;
  });
  starts_with_blas = is_defined_elsewhere("dgemm_");
}

bool is_withdrawn(const char* name) {
  return starts_with_blas && is_optional_stub(address_of(name));
}

}  // namespace updraft
