#include "cli/cpu_libraries.hpp"

#include <filesystem>

#include "core/foreign_call.hpp"
#include "cpu_fallback/blas_search.hpp"
#include "cpu_fallback/fftw_search.hpp"

namespace updraft::cli {
namespace {

std::string real_path(const std::string& name, const void* function) {
  return std::filesystem::weakly_canonical(file_defining(name.c_str(), function));
}

}  // namespace

CpuBlas::CpuBlas(const Settings& settings) : dgemm_{find_default_dgemm({settings.cpu_blas})} {}

BlasIdentity CpuBlas::identity(const Profile& profile) const {
  if (!is_found()) return {};
  return {path() == profile.blas, is_openblas(dgemm_.address, plain_fortran)};
}

std::string CpuBlas::path() const { return real_path("dgemm_", dgemm_.address); }

int CpuBlas::threads() const {
  return std::max(0, thread_counter_of(dgemm_.address, plain_fortran)());
}

void CpuBlas::set_threads(int threads) const {
  for (const char* name :
       {"openblas_set_num_threads", "MKL_Set_Num_Threads", "bli_thread_set_num_threads"}) {
    if (void* setter = find_sibling_symbol(name, dgemm_.address))
      return call<void>(setter, Index{threads});
  }
}

void* CpuFftw::function(std::string_view stem) const {
  const std::string name = prefix_ + std::string(stem);
  return find_fftw_function(FftwName(name.c_str()), reinterpret_cast<void*>(&real_path), folder_)
      .address;
}

std::string CpuFftw::path() const {
  const void* execute = function("execute");
  return execute != nullptr ? real_path(prefix_ + "execute", execute) : "";
}

}  // namespace updraft::cli
