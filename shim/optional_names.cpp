// Not every BLAS has gemm3m, gemmt, gemmtr and the batches, so programs probe for them, by weak
// reference or by dlsym. Before any of the program's code runs, this takes back those that a probe
// would not have found without the preload. Any name that stays works, if need be through gemm.
//
// It may run before the C library's own constructor, so it uses only the loader and system calls.
// An IFUNC could not do this: a library bound at load would call it before we are relocated.

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "core/view.hpp"

extern "C" [[gnu::visibility("hidden")]] const char updraft_optional_stubs_begin,
    updraft_optional_stubs_end;

namespace updraft {
namespace {

bool is_optional_stub(Address address) {
  return address >= address_of(&updraft_optional_stubs_begin) &&
         address < address_of(&updraft_optional_stubs_end);
}

bool is_defined_after_us(const char* name) {
  const bool found = dlsym(RTLD_NEXT, name) != nullptr;
  dlerror();
  return found;
}

/// A loaded program or library.
class Object {
 public:
  explicit Object(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
    const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments_.end()) return;
    tags_ = {pointer_to<Elf64_Dyn>(base_ + dynamic->p_vaddr), dynamic->p_memsz / sizeof(Elf64_Dyn)};
    tags_ = {tags_.begin(), std::ranges::find(tags_, DT_NULL, &Elf64_Dyn::d_tag)};
    symbols_ = table<Elf64_Sym>(DT_SYMTAB);
  }

  bool is_updraft() const {
    return segment_at(address_of(&updraft_optional_stubs_begin), PT_LOAD) != nullptr;
  }

  bool links_to_updraft() const {
    return std::ranges::any_of(tags_, [&](const Elf64_Dyn& tag) {
      return tag.d_tag == DT_NEEDED &&
             std::string_view(text(tag.d_un.d_val)).find("libupdraft") != std::string_view::npos;
    });
  }

  /// Relative relocations come first, and name no symbol.
  void clear_weak_references() const {
    const std::span all(table<Elf64_Rela>(DT_RELA), number(DT_RELASZ) / sizeof(Elf64_Rela));
    for (const Elf64_Rela& relocation : all.subspan(number(DT_RELACOUNT))) {
      const Elf64_Sym& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
      if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
      Address& slot = *pointer_to<Address>(base_ + relocation.r_offset);
      if (is_optional_stub(slot) && !is_defined_after_us(text(symbol.st_name))) clear(slot);
    }
  }

  /// The loader passes over a symbol whose value is zero.
  void hide_definitions() const {
    const Elf64_Word count = table<Elf64_Word>(DT_HASH)[1];
    for (Elf64_Sym& symbol : std::span(symbols_, count)) {
      if (is_optional_stub(base_ + symbol.st_value) && !is_defined_after_us(text(symbol.st_name))) {
        clear(symbol.st_value);
      }
    }
  }

 private:
  Address number(Elf64_Sxword name) const {
    const auto tag = std::ranges::find(tags_, name, &Elf64_Dyn::d_tag);
    return tag != tags_.end() ? tag->d_un.d_val : 0;
  }

  /// The loader has added the base to these, unless the dynamic section is read-only.
  template <class T>
  T* table(Elf64_Sxword name) const {
    const Address address = number(name);
    return pointer_to<T>(address < base_ ? base_ + address : address);
  }

  const char* text(Address offset) const { return table<char>(DT_STRTAB) + offset; }

  const Elf64_Phdr* segment_at(Address address, Elf64_Word type) const {
    const auto found = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == type && address - base_ - segment.p_vaddr < segment.p_memsz;
    });
    return found != segments_.end() ? &*found : nullptr;
  }

  /// Leaves the word alone if the system forbids the change.
  void clear(Address& word) const {
    const Address page_bytes = getauxval(AT_PAGESZ);
    const Address page = address_of(&word) / page_bytes * page_bytes;
    const Elf64_Word flags = segment_at(address_of(&word), PT_LOAD)->p_flags;
    // The loader protects only the pages that end within this segment.
    const bool sealed = segment_at(page + page_bytes - 1, PT_GNU_RELRO) != nullptr;
    const int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0) |
                           ((flags & PF_W) != 0 && !sealed ? PROT_WRITE : 0);
    if (mprotect(pointer_to(page), page_bytes, protection | PROT_WRITE) != 0) return;
    word = 0;
    mprotect(pointer_to(page), page_bytes, protection);
  }

  Address base_;
  std::span<const Elf64_Phdr> segments_;
  std::span<const Elf64_Dyn> tags_;
  Elf64_Sym* symbols_ = nullptr;
};

/// Visits the loaded objects until `visit` returns true, and says whether it did.
bool any_object(bool (*visit)(const Object&)) {
  const auto each = [](dl_phdr_info* info, std::size_t, void* visitor) {
    return (*static_cast<decltype(visit)*>(visitor))(Object(*info)) ? 1 : 0;
  };
  return dl_iterate_phdr(each, static_cast<void*>(&visit)) != 0;
}

// A program that links to Updraft has chosen it as its BLAS. One that starts with no BLAS may yet
// load a plug-in whose library has these names, so they stay visible there.
[[gnu::constructor]] void withdraw_optional_names() {
  if (any_object([](const Object& object) { return object.links_to_updraft(); })) return;
  any_object([](const Object& object) {
    if (!object.is_updraft()) {
      object.clear_weak_references();
    } else if (is_defined_after_us("dgemm_")) {
      object.hide_definitions();
    }
    return false;
  });
}

}  // namespace
}  // namespace updraft
