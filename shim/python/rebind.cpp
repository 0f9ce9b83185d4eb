#include "shim/python/rebind.hpp"

#include <map>

#include "cpu_fallback/scopes.hpp"
#include "shim/abi/thunks.hpp"

namespace updraft {
namespace {

/// The stub's own text for a function that Updraft exports, or null. Its symbol is its resolver.
const char* stub_name(const LoadedObject& self, std::string_view name) {
  const Elf64_Sym* symbol = self.definition(name);
  if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return nullptr;
  const char* text = pointer_to<char>(self.base() + symbol->st_value - UPDRAFT_RESOLVER_OFFSET +
                                      UPDRAFT_NAME_OFFSET);
  return name == text ? text : nullptr;
}

/// Where a thunk of this object's would send the calls that stay on the CPU.
Address cpu_function(const Scopes& scopes, const LoadedObject& object, const char* name) {
  const void* function = scopes.at_start(name).address;
  return address_of(function != nullptr ? function
                                        : scopes.for_plugin(name, object.any_address()).address);
}

/// A slot that leads anywhere else is left alone: it is Updraft's already, is still to be bound
/// lazily, or was bound to a library that the thunk would not find.
void rebind(const Scopes& scopes, const LoadedObject& self, const LoadedObject& object) {
  std::map<const char*, Entry*> thunks;  // A function has one address throughout an object.
  object.for_each_slot([&](const Elf64_Sym& symbol, const void* slot) {
    const char* name = stub_name(self, object.name_of(symbol));
    if (name == nullptr) return;
    const Address bound = read_word(slot);
    if (scopes.holding(pointer_to(bound)) == nullptr || bound != cpu_function(scopes, object, name))
      return;
    Entry*& entry = thunks[name];
    if (entry == nullptr) entry = make_thunk(name);
    if (entry == nullptr) return;
    entry->asker = object.any_address();
    const Address code = address_of(code_of_thunk(*entry));
    object.overwrite(slot, &code, sizeof code);
  });
}

}  // namespace

void rebind_loaded_objects() {
  Scopes::inspect([](const Scopes& scopes) {
    const LoadedObject* self = scopes.holding(reinterpret_cast<void*>(&rebind_loaded_objects));
    if (scopes.is_from_start(self)) return;
    for (const LoadedObject& object : scopes.objects()) {
      if (!object.is_updraft()) rebind(scopes, *self, object);
    }
  });
}

}  // namespace updraft
