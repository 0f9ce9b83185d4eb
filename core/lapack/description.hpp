#pragma once

// All that Updraft knows of a routine of LAPACK stands in one description, in families/.

#include <variant>
#include <vector>

#include "core/lapack/arguments.hpp"

namespace updraft {

class Steps;
struct Status;

struct WorkspaceLengths {
  Index elements = 0;
  Index reals = 0;
  Index integers = 0;
  /// The library may answer a query with fewer elements, and then makes do with them.
  bool less_may_do = false;
};

/// What routing needs to price a call. Operations are counted as if the matrices were real.
struct LapackCost {
  double flops;      ///< The customary count for the blocked algorithms, whichever one runs.
  double gpu_flops;  ///< Of the steps that a GPU runs.
  /// A GPU works through the columns in turn, however little each has to do. From an H200.
  double gpu_microseconds_a_column;
  /// The time that more threads do not shorten, for an element of a real A in double precision: a
  /// little under OpenBLAS's on the fastest Xeon measured.
  double openblas_nanoseconds_an_element;
  /// What its 16 threads lose by meeting after each panel, near the crossover.
  double openblas_meeting_microseconds_a_column;
  /// The elements that a reduction to tridiagonal or bidiagonal form reads, over the order cubed.
  double reduction_reads = 0;
  /// The sets of vectors that the CPU's QR iteration sweeps over.
  int rotated_sets = 0;
  /// Those of `flops` that the CPU does in level 1 or level 2, at the pace of its memory.
  double level1_flops = 0;
  double level2_flops = 0;
};

/// Every part is a reference, so that a description which leaves one out does not compile.
struct LapackDescription {
  using Parameters = std::initializer_list<LapackParameter>;
  using Methods = std::initializer_list<Method>;

  const Parameters& parameters;
  /// Checks the arguments, and says which arrays the call has.
  void (&read)(CallBuilder&);
  /// The least that LAPACK documents for a call that is not empty.
  WorkspaceLengths (&least_workspace)(const LapackArguments&);
  LapackCost (&cost)(const Lapack&);
  void (&write_steps)(const Lapack&, Steps&);
  /// Each is tried if the result of the one before was inaccurate.
  const Methods& methods;
};

namespace lapack {

#define UPDRAFT_LAPACK(name, ...) extern const constinit LapackDescription name;
#include "core/lapack/routines.def"
#undef UPDRAFT_LAPACK

// Parts that descriptions share.

inline constexpr LapackDescription::Methods one_method{Method::fastest};
inline constexpr LapackDescription::Methods methods_of_svd{Method::fastest, Method::stable,
                                                           Method::perturbed};

inline WorkspaceLengths no_workspace(const LapackArguments& /*given*/) { return {}; }
inline WorkspaceLengths workspace_of_one_row(const LapackArguments& given) { return {given.n}; }
inline WorkspaceLengths workspace_of_one_column(const LapackArguments& given) { return {given.m}; }

/// The order cubed.
double cube_of(const Lapack& call);
/// Of a QR factorisation of A or its adjoint, whichever is tall.
double qr_flops(const Lapack& call);
/// Of solving with one triangle for all the right-hand sides.
double substitution_flops(const Lapack& call);
/// Of applying the Q of that factorisation to them.
double reflection_flops(const Lapack& call);

LapackCost cost_of_qr(const Lapack& call);
LapackCost cost_of_lq(const Lapack& call);
LapackCost cost_of_pivoted_qr(const Lapack& call);
LapackCost cost_of_svd(const Lapack& call, int rotated_sets);
/// Of a routine that only applies triangles that it is given.
LapackCost cost_of_triangles(double flops, double gpu_flops);

/// Of one that solves for the right-hand sides with this many of them.
template <int Triangles>
LapackCost cost_of_substitutions(const Lapack& call) {
  const double flops = Triangles * substitution_flops(call);
  return cost_of_triangles(flops, flops);
}

}  // namespace lapack

const LapackDescription& description_of(Routine routine);

/// In the order of the Fortran interface.
std::vector<LapackParameter> parameters_of(Routine routine);
bool takes(Routine routine, LapackParameter parameter);

/// What the call computes, or why no GPU could take it.
std::variant<Lapack, Reason> describe(const LapackArguments& arguments);

/// With its operations counted in its own precision.
LapackCost cost_of(const Lapack& call);

/// The call to try after one that ended so: with the count that the device found, or by the next of
/// its routine's methods.
std::optional<Lapack> next_attempt(Lapack call, const Status& status);

}  // namespace updraft
