#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cpu_fallback/loaded_object.hpp"

namespace updraft {

/// A definition in a real CPU library, which may yet be unloaded.
struct Definition {
  void* address = nullptr;
  bool is_indirect = false;  ///< Only the loader can turn the address into the function's.
  bool is_from_start = false;
  std::string path;
  Address base = 0;
};

/// Where the loader would look for a name if Updraft were not there.
class Scopes {
 public:
  /// Nothing is loaded or unloaded while `action` runs, so it must not call dlopen or dlsym.
  static void inspect(const std::function<void(const Scopes&)>& action);

  /// Among the libraries that the program started with.
  Definition at_start(std::string_view name) const;
  /// Whether one of those has it before Updraft.
  bool is_ahead(std::string_view name) const;
  /// Among those that came with the plug-in that holds `caller`.
  Definition for_plugin(std::string_view name, const void* caller) const;
  /// For a call whose return address does not tell who made it: what its first importer would get.
  Definition for_importer(std::string_view name, const void* caller) const;
  /// In the library that holds `address`, or those that it depends on.
  Definition beside(std::string_view name, const void* address) const;
  std::vector<Definition> everywhere(std::string_view name) const;

  /// Whether the program or plug-in that holds `caller` is linked to Updraft.
  bool links_to_updraft(const void* caller) const;

 private:
  using Object = const LoadedObject*;

  struct Tree {
    std::vector<Object> objects;  ///< In the order of searching.
    std::vector<std::string_view> aliases;
  };

  Scopes();

  std::size_t count_from_start() const;
  bool is_from_start(Object object) const { return object < objects_.data() + from_start_; }
  std::span<const LoadedObject> after_wrappers() const;
  Object holding(const void* address) const;
  Object called(std::string_view name) const;
  Object root_of(Object object) const;
  Tree tree_of(Object root) const;
  Definition in(Object object, std::string_view name) const;
  Definition in_tree(Object root, std::string_view name) const;
  Definition for_plugin(std::string_view name, Object object) const;

  std::vector<LoadedObject> objects_;
  std::size_t from_start_ = 0;
  Object self_ = nullptr;
};

}  // namespace updraft
