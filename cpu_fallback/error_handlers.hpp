#pragma once

#include <array>
#include <cstdint>

#include "cpu_fallback/blas_name.hpp"

namespace updraft {

/// A CPU library that had been loaded with a plug-in would call that plug-in's own xerbla. One that
/// Updraft loads for it cannot see into its scope, so this points the library of `cpu_function` at
/// the handlers of the plug-in that holds `caller`, for as long as they are loaded.
void share_error_handlers(const void* caller, const void* cpu_function);

/// What the library of `cpu_function` would tell its error handler, if it had the routine. It owns
/// nothing, since the handler may jump or throw.
class ErrorReport {
 public:
  /// The illegal argument's `position` is as in the Fortran interface.
  ErrorReport(const RoutineName& name, int position, const void* caller, const void* cpu_function);

  void send() const;

 private:
  void* handler_ = nullptr;
  bool is_cblas_ = false;
  std::int64_t position_;  // A handler of either width can read it.
  std::array<char, 32> routine_{};
};

}  // namespace updraft
