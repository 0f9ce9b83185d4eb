#include "shim/fftw/strings.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "shim/abi/resolver.hpp"

namespace updraft {

// None is longer than in any release of FFTW 3.3, or the loader would complain of programs that
// were linked to one.
#define UPDRAFT_STRINGS(prefix)                                                        \
  extern "C" [[gnu::visibility("default")]] const char prefix##version[] = "fftw-3.3", \
                                                       prefix##cc[] = "",              \
                                                       prefix##codelet_optim[] = "";

UPDRAFT_STRINGS(fftw_)
UPDRAFT_STRINGS(fftwf_)
UPDRAFT_STRINGS(fftwl_)

namespace {

constexpr std::array names{"fftw_version",  "fftw_cc",  "fftw_codelet_optim",
                           "fftwf_version", "fftwf_cc", "fftwf_codelet_optim",
                           "fftwl_version", "fftwl_cc", "fftwl_codelet_optim"};

constinit std::array<void*, names.size()> own_strings{};
constinit bool own_are_for_all = false;

template <std::size_t Which>
void* resolve() {
  return resolve_variable(names[Which], own_strings[Which], own_are_for_all,
                          __builtin_return_address(0));
}

constexpr auto resolvers = []<std::size_t... Which>(std::index_sequence<Which...>) {
  return std::array{&resolve<Which>...};
}
(std::make_index_sequence<names.size()>());

bool is_program(const LoadedObject& object) { return *object.path() == '\0'; }

const char* text_of(const LoadedObject& object, const Elf64_Sym& symbol) {
  return pointer_to<char>(object.base() + symbol.st_value);
}

/// The bytes of the real variable, or none.
std::string_view find_real(const char* name) {
  std::string_view bytes;
  any_loaded_object([&](const LoadedObject& object) {
    const Elf64_Sym* symbol = object.definition(name);
    if (symbol != nullptr && !is_program(object) && !object.is_updraft())
      bytes = {text_of(object, *symbol), symbol->st_size};
    return !bytes.empty();
  });
  return bytes;
}

struct Replacement {
  const char* name;
  const char* ours;
  std::string_view real;
};

/// A program has its own copy of the variable, which the loader filled. In FFTW 2 it is a pointer,
/// not text, so one that fits is copied whole. Longer text is cut, and keeps our final zero.
void replace_copy(const LoadedObject& program, const Replacement& replacement) {
  const Elf64_Sym* copy = program.definition(replacement.name);
  if (copy == nullptr || copy->st_size == 0 ||
      std::strncmp(replacement.ours, text_of(program, *copy), copy->st_size) != 0)
    return;
  const std::string_view real = replacement.real;
  program.overwrite(text_of(program, *copy), real.data(),
                    real.size() <= copy->st_size ? real.size() : copy->st_size - 1);
}

/// A library has the variable's address, even the one that defines it.
void replace_addresses(const LoadedObject& object, std::span<const Replacement> replacements) {
  for (const Elf64_Rela& relocation : object.relocations()) {
    if (ELF64_R_SYM(relocation.r_info) == 0) continue;
    const char** slot = pointer_to<const char*>(object.base() + relocation.r_offset);
    const auto found = std::ranges::find_if(replacements, [&](const Replacement& replacement) {
      return *slot == replacement.ours + relocation.r_addend;
    });
    if (found == replacements.end()) continue;
    const char* wanted = found->real.data() + relocation.r_addend;
    object.overwrite(static_cast<void*>(slot), static_cast<void*>(&wanted), sizeof wanted);
  }
}

}  // namespace

void restore_fftw_strings(const LoadedObject& self) {
  std::array<Replacement, names.size()> room{};
  std::size_t count = 0;
  for (const char* name : names) {
    if (const std::string_view real = find_real(name); !real.empty())
      room[count++] = {name, text_of(self, *self.definition(name)), real};
  }
  const std::span replacements(room.data(), count);
  if (replacements.empty()) return;
  any_loaded_object([&](const LoadedObject& object) {
    if (is_program(object)) {
      for (const Replacement& replacement : replacements) replace_copy(object, replacement);
    }
    replace_addresses(object, replacements);
    return false;
  });
}

void make_fftw_strings_indirect(const LoadedObject& self, bool are_for_all) {
  own_are_for_all = are_for_all;
  std::array<const Elf64_Sym*, names.size()> ours{};
  std::ranges::transform(names, ours.begin(),
                         [&](const char* name) { return self.definition(name); });
  self.edit_symbols([&](Elf64_Sym& symbol) {
    const std::size_t which = std::ranges::find(ours, &symbol) - ours.begin();
    if (which == ours.size()) return;
    own_strings[which] = pointer_to(self.base() + symbol.st_value);
    make_indirect(symbol, address_of(reinterpret_cast<void*>(resolvers[which])) - self.base());
  });
}

}  // namespace updraft
