#pragma once

// What a family of LAPACK's routines gives to `LapackCase`: its input, and the equations that
// define its results.

#include "core/lapack/description.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/lapack_algebra.hpp"

namespace updraft::test {

/// Each matrix lies at the top left of its array. All else is NaN.
struct LapackInput {
  Dense a{0, 0};
  Triangle part_of_a{};
  Dense b{0, 0};
  Triangle part_of_b{};
  Dense list{0, 0};
  Dense block_triangles{0, 0};
  std::vector<Index> pivots{};
};

struct Residual {
  const char* name = "";
  double size = 0;
};

/// A finished call under examination. It may have written only what is read here as output.
struct Inspection {
  const LapackArguments& arguments;
  const Lapack& call;
  const LapackInput& input;
  Residual worst{};
  std::vector<std::pair<View, Triangle>> outputs{};

  /// With zeros outside the part.
  Dense output(const View& view, const Triangle& part = {});
  std::vector<Index> integers(const View& view);

  /// Of a relative residual, which should be of the size of rounding.
  void measure(const char* name, double residual);
  /// Returns `holds`.
  bool require(const char* name, bool holds);
};

struct LapackFamily {
  /// It may settle the arguments that depend on the matrix.
  LapackInput (&make)(Random&, const Lapack&, LapackArguments&);
  void (&inspect)(Inspection&);
};

extern const LapackFamily linear_systems;
extern const LapackFamily condition_estimates;
extern const LapackFamily indefinite_systems;
extern const LapackFamily qr_factorisations;
extern const LapackFamily orthogonal_factors;
extern const LapackFamily least_squares;
extern const LapackFamily linpack_qr;
extern const LapackFamily hermitian_eigenproblems;
extern const LapackFamily singular_value_decompositions;
extern const LapackFamily general_eigenproblems;

bool is_one_of(Routine routine, std::initializer_list<Operation> operations);
/// Whether A holds factors or reflectors already.
bool is_given_factors(Routine routine);
/// Whether it has each of the numbers from 1 to its length.
bool is_ordering(std::vector<Index> origins);

// Matrices whose parts lie between 1/2 and 3 in size, with so few digits that a small multiple is
// exact. Some have a heavy element in each row or column, which makes them well conditioned.

Dense any_matrix(Random& random, Precision precision, Index rows, Index columns);
Dense regular_matrix(Random& random, Precision precision, Index rows, Index columns);
Dense definite_matrix(Random& random, Precision precision, Index order);
/// Its heavy elements are on the diagonal and in pairs across it.
Dense indefinite_matrix(Random& random, Precision precision, Index order, bool hermitian);
/// Elements so small that, with a diagonal of 1 or more, any triangle is well conditioned.
Dense multipliers(Random& random, Precision precision, Index order);

/// The pivots of sytf2 or hetf2, for a matrix with both halves.
std::vector<Index> bunch_kaufman_pivots(Dense a, Uplo uplo);

}  // namespace updraft::test
