#pragma once

// NumPy and SciPy wrap a routine in copies, scans and norms, on one thread. A `Wrapper` does that
// work on the device, around the routine's own steps. Its call names the routine and has its
// arrays, but a result that LAPACK would leave in A or B is an extra array.

#include <string_view>

#include "core/lapack/description.hpp"

namespace updraft {

struct Wrapper {
  /// Fills in what follows from the arrays and the options.
  void (&complete)(Lapack&);
  LapackCost (&cost)(const Lapack&);
  void (&write_steps)(const Lapack&, Steps&);
};

/// Null if there is none of that name.
const Wrapper* wrapper_named(std::string_view name);

/// What the copies and scans around the routine would take on the CPU.
double wrapper_seconds(const Lapack& call);

/// The axes of A after its first two count the matrices of a stack.
inline Index matrices_in(const View& a) {
  return a.rank == 2 ? 1 : a.elements() / (a.rows() * a.columns());
}

namespace wrappers {

extern const constinit Wrapper solve, substitute, invert;
extern const constinit Wrapper lu, split_lu, permuted_lu, determinant, cholesky, cholesky_in_copy,
    qr;
extern const constinit Wrapper hermitian_eigenproblem, general_eigenproblem, svd, least_squares;
extern const constinit Wrapper solve_each, determinant_of_each, cholesky_of_each;
extern const constinit Wrapper gram;

// Parts that they share.

inline void as_given(Lapack& /*call*/) {}
inline void has_definite_a(Lapack& call) { call.definite = call.a; }
/// Of that routine, given the call's arrays.
LapackCost cost_as(Operation operation, Lapack call);
LapackCost cost_of_routine(const Lapack& call);

}  // namespace wrappers
}  // namespace updraft
