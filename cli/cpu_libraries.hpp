#pragma once

// The CPU libraries that a program with none of its own would get.

#include <span>
#include <string>

#include "core/blas_identity.hpp"
#include "cpu_fallback/blas_library.hpp"
#include "dispatch/routing/profile.hpp"
#include "dispatch/settings/settings.hpp"

namespace updraft::cli {

class CpuBlas {
 public:
  explicit CpuBlas(const Settings& settings);

  BlasIdentity identity(const Profile& profile) const;
  /// The rest may be called only if it was.
  bool is_found() const { return dgemm_.address != nullptr; }
  std::string path() const;
  /// Zero if the library does not say.
  int threads() const;
  /// A library that cannot be told is timed as it is.
  void set_threads(int threads) const;
  void multiply(const Product& product) const { dgemm_(product); }
  /// Runs one of `probe::lapack`, with `work` for a workspace. False if the library lacks the
  /// routine or the call fails.
  bool run(const Lapack& probe, std::span<double> work) const;
  static Index workspace_for(Index order) { return 2 * order * (order + 128); }

 private:
  CpuGemm dgemm_;
};

class CpuFftw {
 public:
  explicit CpuFftw(const Settings& settings, std::string_view prefix = "fftw_")
      : folder_(settings.cpu_fftw), prefix_(prefix) {}

  /// Such as `execute`. Null if it is missing.
  void* function(std::string_view stem) const;
  /// Empty if there is no such library.
  std::string path() const;

 private:
  std::string folder_;
  std::string prefix_;
};

}  // namespace updraft::cli
