#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/device.hpp"

namespace updraft {

constexpr const char* library_file = "libupdraft.so";
constexpr const char* cuda_module_file = "libupdraft_cuda.so";
/// The wheel and the tarball have it besides.
constexpr const char* cuda12_module_file = "libupdraft_cuda12.so";

/// Where the library and its module are. The command looks beside itself, as in a build, and then
/// where its prefix has libraries.
std::filesystem::path library_folder();

/// The Python package that belongs to this library.
std::filesystem::path python_package_folder();

/// Has the module use NVIDIA's libraries from the first folders that have them, instead of the
/// toolkit's. Each folder is a pattern for glob. It has no effect on a module that is loaded.
void prefer_cuda_libraries_in(std::vector<std::string> folders);

/// Finds and loads a back-end module, which then stays loaded.
class BackendLoader {
 public:
  /// An empty `path` means the CUDA module beside this library. Where there are two, the driver
  /// and the libraries at hand decide.
  explicit BackendLoader(const std::string& path);

  /// Any thread may call. The status's reason lies in `error`.
  Status load(Backend*& backend, std::string& error) const;

 private:
  std::string path_;
};

}  // namespace updraft
