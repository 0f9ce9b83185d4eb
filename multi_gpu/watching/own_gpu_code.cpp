#include "multi_gpu/watching/own_gpu_code.hpp"

#include <elf.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string_view>

namespace updraft {
namespace {

constinit std::atomic<bool> program_loaded_driver = false;

template <class T>
bool read_at(std::ifstream& file, std::uint64_t offset, T* into, std::size_t count = 1) {
  file.seekg(static_cast<std::streamoff>(offset));
  return file.read(reinterpret_cast<char*>(into), static_cast<std::streamsize>(count * sizeof(T)))
      .good();
}

bool holds_kernels(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  Elf64_Shdr section{};
  if (!read_at(file, 0, &header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      !read_at(file, header.e_shoff + header.e_shstrndx * sizeof section, &section))
    return false;
  std::string names(std::min<std::size_t>(section.sh_size, 64 * kibibyte), '\0');
  return read_at(file, section.sh_offset, names.data(), names.size()) &&
         names.find(".nv_fatbin") != std::string::npos;
}

std::string_view file_name_of(const Mapping& mapping) {
  return std::string_view(mapping.name).substr(mapping.name.rfind('/') + 1);
}

/// Its path from Python's folder of packages on, or nothing if it lies elsewhere.
std::string_view path_in_packages(const Mapping& mapping) {
  constexpr std::string_view folder = "-packages/";
  const std::size_t place = mapping.name.rfind(folder);
  return place != std::string::npos ? std::string_view(mapping.name).substr(place + folder.size())
                                    : std::string_view();
}

/// These give their kernels only memory that they have from CUDA.
bool is_in_copying_package(const Mapping& mapping) {
  const std::string_view path = path_in_packages(mapping);
  return starts_with_any(path, {"torch", "triton", "jax", "tensorflow", "xgboost"}) ||
         (path.starts_with("cupy") && secure_getenv("CUPY_ENABLE_UMP") == nullptr);
}

bool is_own_gpu_code(const Mapping& mapping) {
  if (!mapping.is_executable || !mapping.has_file || mapping.name.starts_with("/dev/") ||
      is_in_copying_package(mapping) || path_in_packages(mapping).starts_with("nvidia/"))
    return false;
  const std::string_view name = file_name_of(mapping);
  if (starts_with_any(name, {"libomptarget", "libgomp-plugin-nvptx", "libacccuda", "libaccdevice"}))
    return true;
  return !starts_with_any(name, {"libupdraft", "libcublas", "libcusolver", "libcusparse",
                                 "libcufft", "libcuda", "libnvJitLink", "libnvrtc", "libnvidia"}) &&
         holds_kernels(mapping.name);
}

}  // namespace

void note_that_program_loaded_driver() { program_loaded_driver = true; }

// The module and NVIDIA's libraries have the runtime built in, so a shared one is the program's.
bool has_own_cuda(const std::vector<Mapping>& mappings) {
  return program_loaded_driver || has_library(mappings, "libcudart") ||
         std::ranges::any_of(mappings, is_own_gpu_code);
}

bool has_own_gpu_code(const std::vector<Mapping>& mappings) {
  return std::ranges::any_of(mappings, is_in_copying_package)
             ? std::ranges::any_of(mappings, is_own_gpu_code)
             : has_own_cuda(mappings);
}

bool has_library(const std::vector<Mapping>& mappings, std::string_view name) {
  return std::ranges::any_of(
      mappings, [&](const Mapping& mapping) { return file_name_of(mapping).starts_with(name); });
}

}  // namespace updraft
