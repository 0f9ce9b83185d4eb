#include "core/lapack/definiteness.hpp"

#include <algorithm>
#include <vector>

namespace updraft {
namespace {

/// The corner's factorisation then takes a hundredth of the time of the fastest route, or less.
Index order_of_corner(Index order) { return std::min(order, std::clamp<Index>(order / 32, 8, 96)); }

template <class T>
bool is_indefinite(const View& matrix, Uplo uplo) {
  // An upper half is read as the conjugate matrix, which is as definite.
  const auto lower = [&](Index i, Index j) {
    if (uplo == Uplo::upper) std::swap(i, j);
    return pointer_to<T>(matrix.address)[i * matrix.axes[0].stride + j * matrix.ld()];
  };
  for (Index j = 0; j < matrix.rows(); ++j) {
    if (!(std::real(lower(j, j)) > 0)) return true;
  }
  // A = L D L^H, column by column.
  const Index n = order_of_corner(matrix.rows());
  std::vector<T> corner(n * n);
  for (Index j = 0; j < n; ++j) {
    T* const column = &corner[j * n];
    for (Index i = j; i < n; ++i) column[i] = lower(i, j);
    for (Index k = 0; k < j; ++k) {
      const T* const earlier = &corner[k * n];
      const T weight = narrow<T>(std::conj(Scalar(earlier[j]))) / std::real(earlier[k]);
      for (Index i = j; i < n; ++i) column[i] -= weight * earlier[i];
    }
    if (!(std::real(column[j]) > 0)) return true;
  }
  return false;
}

}  // namespace

bool is_plainly_indefinite(const Lapack& call) {
  return with_element_type(call.definite.precision,
                           [&]<class T>(T) { return is_indefinite<T>(call.definite, call.uplo); });
}

}  // namespace updraft
