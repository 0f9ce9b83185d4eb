#include "dispatch/backend_loader.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "core/foreign_call.hpp"
#include "core/forks_deferred.hpp"
#include "dispatch/settings/text_parsing.hpp"

namespace updraft {
namespace {

std::filesystem::path library_folder_of_command() {
  const auto own = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return exists(own / library_file) ? own : weakly_canonical(own / UPDRAFT_LIBRARY_FROM_COMMAND);
}

/// In a wheel, the library lies in a folder of the Python package.
bool is_in_wheel(const std::filesystem::path& folder) { return folder.filename() == "_native"; }

struct CudaModule {
  const char* file;
  int cuda;  ///< The toolkit's major version.
  /// The names under which it loads NVIDIA's libraries, each after those that it needs.
  std::vector<const char*> libraries;

  std::string cublas() const { return "libcublas.so." + std::to_string(cuda); }
};

CudaModule own_module() { return {cuda_module_file, UPDRAFT_CUDA_MAJOR, {UPDRAFT_CUDA_LIBRARIES}}; }

CudaModule cuda12_module() {
  return {cuda12_module_file,
          12,
          {"libnvJitLink.so.12", "libcublasLt.so.12", "libcublas.so.12", "libcufft.so.11",
           "libcusparse.so.12", "libcusolver.so.11"}};
}

using Folders = std::vector<std::string>;

/// An earlier list is never freed, since another thread may be reading it.
constinit std::atomic<const Folders*> folders_of_python = nullptr;

std::string escaped_for_glob(std::string_view path) {
  std::string pattern;
  for (const char letter : path) {
    const bool is_special = letter == '*' || letter == '?' || letter == '[';
    pattern += is_special ? std::string{'[', letter, ']'} : std::string{letter};
  }
  return pattern;
}

/// Those of this process's Python, then of the Python that ran the command, then beside the wheel.
Folders preferred_folders(const std::filesystem::path& own_folder) {
  const Folders* given = folders_of_python;
  Folders folders = given != nullptr ? *given : Folders{};
  if (!is_in_wheel(own_folder)) return folders;
  const char* of_command = secure_getenv("_UPDRAFT_CUDA_FOLDERS");
  for (std::string_view rest = of_command != nullptr ? of_command : ""; !rest.empty();)
    folders.emplace_back(take_until(rest, ":"));
  folders.push_back(escaped_for_glob(own_folder.parent_path().parent_path().native()) +
                    "/nvidia/*/lib");
  return folders;
}

/// Empty if there is none. cuSPARSE has one name in both versions, and only its folder tells.
std::string find_for(const CudaModule& module, const std::string& pattern) {
  glob_t found{};
  std::string path;
  glob(pattern.c_str(), GLOB_NOESCAPE, nullptr, &found);
  for (const std::string_view match : std::span(found.gl_pathv, found.gl_pathc)) {
    if (path.empty() && (module.cuda != 12 || match.find("/nvidia/cu13/") == match.npos))
      path = match;
  }
  globfree(&found);
  return path;
}

bool is_loaded(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

/// The loader then gives these to all who ask for their names. That includes cuSOLVER, which the
/// module asks for only at its first use. One that lacks a symbol is refused now, instead of ending
/// the process at a later call.
void load_libraries_of(const CudaModule& module, const Folders& folders) {
  if (folders.empty()) return;
  for (const char* name : module.libraries) {
    if (is_loaded(name)) continue;
    for (const std::string& folder : folders) {
      const std::string path = find_for(module, folder + '/' + name);
      if (!path.empty() && dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) break;
    }
  }
}

/// How far off its cuBLAS is: in the process, in one of the folders, or left to the loader.
std::size_t distance_of(const CudaModule& module, const Folders& folders) {
  if (is_loaded(module.cublas().c_str())) return 0;
  const auto has_it = [&](const std::string& folder) {
    return !find_for(module, folder + '/' + module.cublas()).empty();
  };
  return 1 + (std::ranges::find_if(folders, has_it) - folders.begin());
}

/// The newest major version of CUDA that it supports. Asking starts no GPU.
int cuda_of_driver(void* driver) {
  int version = 0;
  if (void* query = dlsym(driver, "cuDriverGetVersion")) call<int>(query, &version);
  return version / 1000;
}

/// In the order in which they are tried.
std::vector<CudaModule> modules_in(const std::filesystem::path& folder, void* driver,
                                   const Folders& folders) {
  const CudaModule own = own_module();
  const CudaModule older = cuda12_module();
  std::error_code unreadable;
  if (!exists(folder / older.file, unreadable)) return {own};
  if (cuda_of_driver(driver) < own.cuda) return {older};
  if (distance_of(older, folders) < distance_of(own, folders)) return {older, own};
  return {own, older};
}

/// On failure it returns null, and gives the cause unless `error` already has one.
void* entry_of(const std::string& path, std::string& error) {
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, backend_entry_name) : nullptr;
  const char* reason = dlerror();
  if (entry == nullptr && error.empty()) error = reason != nullptr ? reason : path;
  return entry;
}

void* entry_of_named_module(const std::filesystem::path& path, std::string& error) {
  const CudaModule older = cuda12_module();
  load_libraries_of(path.filename() == older.file ? older : own_module(),
                    preferred_folders(library_folder()));
  return entry_of(path, error);
}

void* entry_of_cuda_module(void* driver, std::string& error) {
  const std::filesystem::path folder = library_folder();
  const Folders folders = preferred_folders(folder);
  const std::vector<CudaModule> modules = modules_in(folder, driver, folders);
  for (const CudaModule& module : modules) {
    load_libraries_of(module, folders);
    if (void* entry = entry_of(folder / module.file, error)) return entry;
  }
  if (is_in_wheel(folder) && error.starts_with("libcu"))
    error += "; the wheel's extra cuda" + std::to_string(modules[0].cuda) + " installs it";
  return nullptr;
}

}  // namespace

void prefer_cuda_libraries_in(std::vector<std::string> folders) {
  folders_of_python = new std::vector(std::move(folders));
}

// The loader's name for us may be a link, or relative to a folder that the program has since left.
std::filesystem::path library_folder() {
  Dl_info self{};
  void* handle = nullptr;
  std::array<char, PATH_MAX> origin{};
  dladdr1(reinterpret_cast<void*>(&library_folder), &self, &handle, RTLD_DL_LINKMAP);
  if (*static_cast<link_map*>(handle)->l_name == 0) return library_folder_of_command();
  dlinfo(handle, RTLD_DI_ORIGIN, origin.data());
  const auto path = origin.data() / std::filesystem::path(self.dli_fname).filename();
  return weakly_canonical(path).parent_path();
}

std::filesystem::path python_package_folder() {
  const std::filesystem::path folder = library_folder();
  return is_in_wheel(folder) ? folder.parent_path() : folder / "updraft-python/updraft";
}

BackendLoader::BackendLoader(const std::string& path) : path_(path) {
  std::error_code no_working_folder;
  if (path.find('/') != std::string::npos)
    path_ = std::filesystem::absolute(path, no_working_folder);
}

Status BackendLoader::load(Backend*& backend, std::string& error) const {
  const ForksDeferred deferred;
  void* entry = nullptr;
  error.clear();
  if (path_.empty()) {
    // The module brings in 200 MB of cuBLAS, so first see whether it could be of use.
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (driver == nullptr)
      return {Status::Code::no_device, "loading the driver", "libcuda.so.1 was not found"};
    entry = entry_of_cuda_module(driver, error);
  } else {
    entry = entry_of_named_module(path_, error);
  }
  if (entry == nullptr) return {Status::Code::failed, "loading the back end", error.c_str()};
  backend = reinterpret_cast<decltype(&updraft_backend_12)>(entry)();
  if (backend == nullptr)
    return {Status::Code::failed, "loading the back end", "out of host memory"};
  return {};
}

}  // namespace updraft
