#pragma once

// A call to LAPACK as a value. Matrices are column-major, and a list is a single column.

#include <optional>

#include "core/matrix_ops.hpp"
#include "core/routine.hpp"

namespace updraft {

/// Pivots and counts have 64 bits. They travel as elements of this size, bit for bit.
constexpr Precision integer_precision = Precision::d;

constexpr View no_array{0, Precision::d, 2, {{{0, 1}, {0, 1}}}};

inline View list_at(Address address, Precision precision, Index length) {
  return View::matrix(address, precision, length, 1, std::max<Index>(length, 1));
}

/// How a device goes about a decomposition. A routine's description says which it tries.
enum class Method : std::uint8_t {
  fastest,
  stable,     ///< A slower algorithm, which does not mind a loss of rank.
  perturbed,  ///< The most stable one, after noise of the size of rounding has been added to A.
};

/// What a routine's pivots, which count from 1, describe.
enum class Pivoting : std::uint8_t {
  none,
  rows,       ///< Interchanges, as getrf's.
  symmetric,  ///< Interchanges and blocks, as sytrf's.
  columns,    ///< Where each column came from, as geqp3's.
};

struct Wrapper;

/// An array that the routine lacks, or that was not asked for, has no elements.
struct Lapack {
  Routine routine{Operation::getrf};
  View a = no_array;
  View b = no_array;  ///< The right-hand sides, the C that Q acts on, or a generalised problem's B.
  View list = no_array;  ///< Reflectors' factors, eigenvalues, singular values or an estimate.
  View pivots = no_array;
  View left = no_array;  ///< Eigenvectors, or left singular vectors. They may take the place of A.
  /// Right singular vectors as rows, which may do so too; or right eigenvectors as columns.
  View right = no_array;
  std::array<View, 3> extras{no_array, no_array, no_array};  ///< Its family says what they are.
  View counts = no_array;    ///< Integers that only the device can tell, such as a rank.
  View definite = no_array;  ///< A or B, if the call fails unless that is positive definite.

  Uplo uplo = Uplo::both;  ///< What is stored of a symmetric or triangular matrix.
  Transpose transpose = Transpose::none;
  Side side = Side::left;
  bool unit = false;  ///< A triangle's diagonal is all ones, and is not read.
  int form = 1;       ///< 1 for A x = w B x, 2 for A B x = w x, and 3 for B A x = w x.
  double rcond = 0;   ///< The ratio that decides a rank.
  double norm = 0;    ///< Of the matrix whose factors are given.
  /// The eigenvalues that are wanted lie above the first, and up to the second.
  std::optional<std::array<double, 2>> interval{};

  /// The eigenvalues that are wanted, or the columns that make up the rank. Where only the device
  /// can tell, it is a guess until `is_recounted`.
  Range counted{};
  bool is_recounted = false;

  Pivoting pivoting = Pivoting::none;
  bool is_given_pivots = false;
  bool solves = false;        ///< Whether B's vectors are each worked on alone.
  bool overwrites_a = false;  ///< Where LAPACK would merely destroy A, it is left as it is.
  bool overwrites_b = true;
  bool applies_factors = false;  ///< Whether it only reads A, and works on a few vectors or on B.
  Method method = Method::fastest;

  /// What a library such as NumPy does around the routine, if that is taken too. The arrays may
  /// then have any strides and precisions, and none is both read and written.
  const Wrapper* wrapper = nullptr;
  bool requires_finite = false;  ///< Of all of each input, even where the routine reads half.

  Index order() const { return std::min(a.rows(), a.columns()); }
  bool finds_vectors() const { return left.elements() > 0 || right.elements() > 0; }
  Index right_hand_sides() const {
    return !solves ? 0 : side == Side::left ? b.columns() : b.rows();
  }
  bool overwrites_input() const { return overwrites_a || (overwrites_b && b.elements() > 0); }

  /// Visits each array that has elements, once.
  template <class Visit>
  void for_each_array(Visit visit) const {
    for (const View* array :
         {&a, &b, &list, &pivots, &left, &right, &extras[0], &extras[1], &extras[2], &counts}) {
      const bool replaces_a = (array == &left || array == &right) && array->address == a.address;
      if (array->elements() > 0 && !replaces_a) visit(*array);
    }
  }
};

}  // namespace updraft
