#include "cpu_fallback/error_handlers.hpp"

#include <cstdio>

#include "core/foreign_call.hpp"
#include "core/matrix_argument.hpp"
#include "core/messages.hpp"
#include "cpu_fallback/blas_library.hpp"
#include "cpu_fallback/scopes.hpp"
#include "cpu_fallback/unloading.hpp"

namespace updraft {
namespace {

struct Redirection {
  const void* slot;
  Address before;
  Address handler;
};

/// Changes a slot that still holds `from`. Its library may have been unloaded.
void replace(const void* slot, Address from, Address to) {
  any_loaded_object([&](const LoadedObject& object) {
    if (object.holds(slot) && read_word(slot) == from) object.overwrite(slot, &to, sizeof to);
    return object.holds(slot);
  });
}

/// The library's references to the name that lead to no one else's handler.
void find_slots(const LoadedObject& library, std::string_view name, void* handler,
                std::vector<Redirection>& found) {
  library.for_each_slot([&](const Elf64_Sym& symbol, const void* slot) {
    if (name == library.name_of(symbol) && library.holds(pointer_to(read_word(slot))))
      found.push_back({slot, read_word(slot), address_of(handler)});
  });
}

/// The program's, else that of the plug-in that holds `caller`, else the CPU library's.
void* find_handler(const Spelling& spelling, const void* caller, const void* cpu_function) {
  void* handler = nullptr;
  Scopes::inspect([&](const Scopes& scopes) {
    const void* program = scopes.objects().front().any_address();
    for (const std::string& name : {spelling.of("xerbla"), spelling.plain().of("xerbla")}) {
      for (const Definition& found :
           {scopes.beside(name, program), scopes.at_start(name), scopes.for_plugin(name, caller),
            scopes.beside(name, cpu_function)}) {
        if (handler == nullptr) handler = found.address;
      }
    }
  });
  return handler;
}

}  // namespace

void share_error_handlers(const void* caller, const void* cpu_function) {
  std::vector<Redirection> redirections;
  Scopes::inspect([&](const Scopes& scopes) {
    const LoadedObject* library = scopes.holding(cpu_function);
    if (library == nullptr || scopes.is_from_start(library) || library->is_updraft()) return;
    for (const char* name : {"xerbla_", "cblas_xerbla"}) {
      void* handler = scopes.for_plugin(name, caller).address;
      if (handler != nullptr && !library->holds(handler) && !scopes.is_ahead(name) &&
          scopes.at_start(name).address == nullptr &&
          scopes.linked_width(caller) != IntegerWidth::unknown)
        find_slots(*library, name, handler, redirections);
    }
  });
  for (const Redirection& each : redirections) {
    replace(each.slot, each.before, each.handler);
    when_unloaded(pointer_to(each.handler),
                  [each] { replace(each.slot, each.handler, each.before); });
  }
}

ErrorReport::ErrorReport(const RoutineName& name, int position, const void* caller,
                         const void* cpu_function)
    : position_(position) {
  const Spelling& spelling = name.spelling;
  // OpenBLAS's CBLAS reports to the Fortran handler.
  if (spelling.is_cblas() && !is_openblas(cpu_function, spelling) &&
      !is_openblas(cpu_function, plain_fortran))
    handler_ = find_handler(spelling, caller, cpu_function);
  is_cblas_ = handler_ != nullptr;
  std::string routine = name_of(name.routine);
  if (!is_cblas_) {
    const Spelling fortran{spelling.vendor(), spelling.promises_64_bits() ? "_64_" : "_"};
    handler_ = find_handler(fortran, caller, cpu_function);
    for (char& letter : routine) letter = letter >= 'a' ? capital(letter) : letter;
  }
  std::snprintf(routine_.data(), routine_.size(), is_cblas_ ? "cblas_%s" : "%-6s", routine.c_str());
}

void ErrorReport::send() const {
  if (handler_ == nullptr) {
    warn("parameter %d of %s has an illegal value", static_cast<int>(position_), routine_.data());
  } else if (is_cblas_) {
    using Handler = void(Index, const char*, const char*, ...);
    reinterpret_cast<Handler*>(handler_)(position_ + 1, routine_.data(), "");
  } else {
    call<void>(handler_, routine_.data(), &position_, std::strlen(routine_.data()));
  }
}

}  // namespace updraft
