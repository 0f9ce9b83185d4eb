#include "shim/gemm_arguments.hpp"

#include <cmath>
#include <utility>

namespace updraft {
namespace {

std::optional<View> stored_matrix(const GemmArguments::Matrix& matrix, Precision precision,
                                  Index rows, Index columns) {
  constexpr Index more_than_any_memory = Index{1} << 52;
  const bool valid = matrix.data != nullptr && rows > 0 && columns > 0 && matrix.ld >= rows &&
                     matrix.ld <= more_than_any_memory / columns;
  if (!valid) return std::nullopt;
  return View::matrix(address_of(matrix.data), precision, rows, columns, matrix.ld);
}

std::optional<Factor> factor(const GemmArguments::Matrix& matrix,
                             std::optional<Transpose> transpose, Precision precision, Index rows,
                             Index columns) {
  if (!transpose) return std::nullopt;
  if (*transpose != Transpose::none) std::swap(rows, columns);
  if (*transpose == Transpose::conjugate && !is_complex(precision)) transpose = Transpose::plain;
  const auto stored = stored_matrix(matrix, precision, rows, columns);
  if (!stored) return std::nullopt;
  return Factor{*stored, *transpose};
}

bool is_finite(Scalar value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }

}  // namespace

std::optional<Gemm> describe(GemmArguments call) {
  // A row-major matrix is its transpose in column-major order, and (A B)^T = B^T A^T.
  if (call.row_major) {
    std::swap(call.m, call.n);
    std::swap(call.a, call.b);
    std::swap(call.transpose_a, call.transpose_b);
  }
  const auto a = factor(call.a, call.transpose_a, call.precision, call.m, call.k);
  const auto b = factor(call.b, call.transpose_b, call.precision, call.k, call.n);
  const auto c = stored_matrix(call.c, call.precision, call.m, call.n);
  // An infinite alpha, applied to each partial sum, could give NaN where the whole sum gives none.
  if (!a || !b || !c || call.alpha == 0.0 || !is_finite(call.alpha)) return std::nullopt;
  const Gemm gemm{call.alpha, *a, *b, call.beta, *c};
  if (overwrites_input(gemm)) return std::nullopt;
  return gemm;
}

}  // namespace updraft
