#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/precision.hpp"

namespace updraft {

/// What can be offloaded or counted: level 3 of BLAS, its common extensions, LAPACK's main
/// routines, and FFTW's plans.
enum class Operation : std::uint8_t {
  gemm,
  symm,
  hemm,
  syrk,
  herk,
  syr2k,
  her2k,
  trmm,
  trsm,
  gemm3m,
  gemmt,
  gemmtr,
  gemm_batch,
  gemm_batch_strided,
  getrf,
  getrs,
  gesv,
  getri,
  potrf,
  potrs,
  posv,
  potri,
  geqrf,
  gesdd,
  gesvd,
  // These six are real, and the next six are their complex names.
  orgqr,
  syev,
  syevd,
  syevr,
  sygvd,
  sygvx,
  ungqr,
  heev,
  heevd,
  heevr,
  hegvd,
  hegvx,
  dft,
  dft_r2c,
  dft_c2r,
  other_transform,
  long_double_transform,
};

/// Each operation's name, without its precision.
constexpr std::array<std::string_view, static_cast<int>(Operation::long_double_transform) + 1>
    operation_names{
        "gemm",  "symm",  "hemm",   "syrk",    "herk",    "syr2k",      "her2k",
        "trmm",  "trsm",  "gemm3m", "gemmt",   "gemmtr",  "gemm_batch", "gemm_batch_strided",
        "getrf", "getrs", "gesv",   "getri",   "potrf",   "potrs",      "posv",
        "potri", "geqrf", "gesdd",  "gesvd",   "orgqr",   "syev",       "syevd",
        "syevr", "sygvd", "sygvx",  "ungqr",   "heev",    "heevd",      "heevr",
        "hegvd", "hegvx", "dft",    "dft_r2c", "dft_c2r", "other",      "other"};
static_assert(!operation_names.back().empty());

/// Every spelling of a routine is the same routine.
struct Routine {
  Operation operation = Operation::gemm;
  Precision precision = Precision::d;

  static constexpr int count = operation_names.size() * precision_letters.size();

  /// Its place in a table of `count`.
  constexpr int index() const {
    return static_cast<int>(operation) * static_cast<int>(precision_letters.size()) +
           static_cast<int>(precision);
  }
  static constexpr Routine at(int index) {
    return {static_cast<Operation>(index / precision_letters.size()),
            static_cast<Precision>(index % precision_letters.size())};
  }

  constexpr bool is_transform() const { return operation >= Operation::dft; }
  constexpr bool is_blas() const { return operation < Operation::getrf; }
  constexpr bool is_lapack() const { return !is_blas() && !is_transform(); }
  constexpr bool is_triangular() const {
    return operation == Operation::trmm || operation == Operation::trsm;
  }
  constexpr bool is_svd() const {
    return operation == Operation::gesdd || operation == Operation::gesvd;
  }
  constexpr bool is_extension() const { return operation >= Operation::gemm3m && is_blas(); }

  /// Of a routine of LAPACK.
  constexpr Operation real_operation() const {
    constexpr int apart = static_cast<int>(Operation::ungqr) - static_cast<int>(Operation::orgqr);
    return operation < Operation::ungqr
               ? operation
               : static_cast<Operation>(static_cast<int>(operation) - apart);
  }
};

/// Such as dsyrk or fftwf_dft.
inline std::string name_of(Routine routine) {
  std::string prefix(1, precision_letters[static_cast<int>(routine.precision)]);
  if (routine.is_transform()) prefix = is_double(routine.precision) ? "fftw_" : "fftwf_";
  if (routine.operation == Operation::long_double_transform) prefix = "fftwl_";
  return prefix.append(operation_names[static_cast<int>(routine.operation)]);
}

/// In the order of `Operation`. A transform's precision is complex.
inline std::vector<Routine> offloadable_routines() {
  using enum Operation;
  std::vector<Routine> routines;
  for (int index = 0; Routine::at(index).operation < other_transform; ++index) {
    const auto [operation, precision] = Routine::at(index);
    const bool has_real_form = operation != hemm && operation != herk && operation != her2k &&
                               operation != gemm3m && operation < ungqr;
    const bool has_complex_form = operation < orgqr || operation >= ungqr;
    if (is_complex(precision) ? has_complex_form : has_real_form)
      routines.push_back({operation, precision});
  }
  return routines;
}

inline std::optional<Routine> routine_named(std::string_view name) {
  for (const Routine routine : offloadable_routines()) {
    if (name_of(routine) == name) return routine;
  }
  return std::nullopt;
}

}  // namespace updraft
