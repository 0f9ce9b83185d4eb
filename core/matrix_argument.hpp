#pragma once

#include <algorithm>

#include "core/view.hpp"

namespace updraft {

/// A matrix as BLAS and LAPACK take it, before it is known to be valid.
struct MatrixArgument {
  Address address = 0;
  Index ld = 0;

  /// Whether it is valid for a matrix of this size.
  bool holds(Index rows, Index columns) const {
    constexpr Index more_than_any_memory = Index{1} << 52;
    return rows >= 0 && columns >= 0 && ld >= std::max<Index>(rows, 1) &&
           (rows == 0 || columns == 0 || ld <= more_than_any_memory / columns);
  }
};

constexpr char capital(char letter) {
  return letter >= 'a' ? static_cast<char>(letter - ('a' - 'A')) : letter;
}

}  // namespace updraft
