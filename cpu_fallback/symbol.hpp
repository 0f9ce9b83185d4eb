#pragma once

#include <array>
#include <atomic>

namespace updraft {

/// The libraries to load, in order, for a program that has none with the symbol.
using DefaultLibraries = std::array<const char*, 2>;

/// The definition of a name that the program would have used without Updraft. Objects of this type
/// are constant-initialised, so they work before any constructor and after any destructor.
class CpuSymbol {
 public:
  constexpr CpuSymbol(const char* name, DefaultLibraries defaults)
      : name_(name), defaults_(defaults) {}

  /// Null until `resolve` has run.
  void* known() const { return address_.load(std::memory_order_acquire); }

  /// `caller` is a code address in the calling library. If no library has the name, the process
  /// ends with a message and status 127, as it would have in the dynamic loader.
  void* resolve(const void* caller) {
    void* address = known();
    return address != nullptr ? address : search(caller);
  }

  /// Another name from the resolved library or those it depends on, or null.
  void* sibling(const char* name) const;

 private:
  void* search(const void* caller);

  const char* name_;
  DefaultLibraries defaults_;
  std::atomic<void*> address_ = nullptr;
};

/// The first definition in any library now loaded, however it was loaded, or null. That library is
/// never unloaded afterwards.
void* find_loaded_symbol(const char* name);

/// Every copy of Updraft exports this, so that none mistakes another for the CPU library.
extern "C" [[gnu::visibility("default")]] const char* updraft_version();

}  // namespace updraft
