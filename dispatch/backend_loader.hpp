#pragma once

#include <string>

#include "core/device.hpp"

namespace updraft {

/// Finds and loads a back-end module, which then stays loaded.
class BackendLoader {
 public:
  /// An empty `path` means the CUDA module beside this library.
  explicit BackendLoader(const std::string& path);

  /// The status's texts last as long as this object.
  Status load(Backend*& backend);

 private:
  bool needs_nvidia_driver_;
  std::string path_;
  std::string error_;
};

}  // namespace updraft
