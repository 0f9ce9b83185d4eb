#pragma once

#include <atomic>
#include <cstring>
#include <new>

#include "core/host_program.hpp"
#include "core/view.hpp"
#include "cpu_fallback/search.hpp"

namespace updraft {

/// The definition of a name that each caller would have used without Updraft, as a `Function` made
/// from its address. Plug-ins in local scopes may each have their own, even of different integer
/// widths. It takes no lock, and is constant-initialised, so it works at any time in the process.
template <class Function>
class CpuSymbol {
 public:
  constexpr CpuSymbol(const char* name, DefaultLibraries defaults)
      : name_(name), defaults_(defaults) {}

  /// `caller` is the call's return address. Null until `resolve` has run for it.
  const Function* known(const void* caller) const {
    const Binding* binding = global_.load(std::memory_order_acquire);
    if (binding != nullptr) [[likely]]
      return &binding->function;
    const CallSite site(caller);
    binding = local_[site.bucket()].load(std::memory_order_acquire);
    while (binding != nullptr && binding->site != site) binding = binding->next;
    return binding != nullptr ? &binding->function : nullptr;
  }

  Function resolve(const void* caller) {
    const Function* function = known(caller);
    return function != nullptr ? *function : bind(caller);
  }

 private:
  static constexpr std::size_t buckets = 61;

  /// The code there is part of it, since a plug-in may be unloaded and another take its address.
  struct CallSite {
    explicit CallSite(const void* caller) : address(address_of(caller)) {
      std::memcpy(&code, pointer_to((address - 1) / sizeof code * sizeof code), sizeof code);
    }

    std::size_t bucket() const { return address % buckets; }
    bool operator==(const CallSite&) const = default;

    Address address;
    std::uint64_t code = 0;
  };

  struct Binding {
    CallSite site;
    Function function;
    const Binding* next = nullptr;
  };

  [[gnu::noinline]] Function bind(const void* caller) {
    const ThreadStateGuard guard;
    void* global = find_global_symbol(name_);
    const Function function(global != nullptr ? global
                                              : find_local_symbol(name_, caller, defaults_));
    if (auto* binding = new (std::nothrow) Binding{CallSite(caller), function}) {
      auto& head = global != nullptr ? global_ : local_[binding->site.bucket()];
      while (!head.compare_exchange_weak(binding->next, binding)) {
      }
    }
    return function;
  }

  const char* name_;
  DefaultLibraries defaults_;
  std::atomic<const Binding*> global_ = nullptr;
  std::array<std::atomic<const Binding*>, buckets> local_{};
};

}  // namespace updraft
