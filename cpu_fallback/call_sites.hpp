#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <new>

#include "core/view.hpp"
#include "cpu_fallback/search.hpp"

namespace updraft {

/// What one exported name is bound to, for each of its callers. Plug-ins in local scopes may each
/// have their own CPU library, even of different integer widths. It takes no lock, and starts as
/// all zeros, so it works at any time in the process. A `caller` is a call's return address.
template <class Function>
class CallSites {
 public:
  /// Null until one is remembered.
  const Function* known(const void* caller) const {
    const Binding* binding = global_.load(std::memory_order_acquire);
    if (binding != nullptr) [[likely]]
      return &binding->function;
    const CallSite site(caller);
    binding = local_[site.bucket()].load(std::memory_order_acquire);
    while (binding != nullptr && binding->site != site) binding = binding->next;
    return binding != nullptr ? &binding->function : nullptr;
  }

  /// Does nothing if memory has run out.
  void remember(const void* caller, Validity validity, const Function& function) {
    if (validity == Validity::this_call) return;
    if (auto* binding = new (std::nothrow) Binding{CallSite(caller), function}) {
      auto& head = validity == Validity::every_caller ? global_ : local_[binding->site.bucket()];
      while (!head.compare_exchange_weak(binding->next, binding)) {
      }
    }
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

  std::atomic<const Binding*> global_ = nullptr;
  std::array<std::atomic<const Binding*>, buckets> local_{};
};

}  // namespace updraft
