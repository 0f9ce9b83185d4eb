#pragma once

#include <string>

#include "core/device.hpp"

namespace updraft {

/// Finds and loads a back-end module, which then stays loaded.
class BackendLoader {
 public:
  /// An empty `path` means the CUDA module beside this library.
  explicit BackendLoader(const std::string& path);

  /// Any thread may call. The status's reason lies in `error`.
  Status load(Backend*& backend, std::string& error) const;

 private:
  std::string path_;
};

}  // namespace updraft
