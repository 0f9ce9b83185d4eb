// The eigenproblem of a general matrix: geev, and geevx without its condition numbers. A device
// finds the right vectors whatever was asked for, since only they can verify the values.

#include "core/lapack/description.hpp"
#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/probes.hpp"
#include "core/lapack/reflectors.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;
using namespace kernels;
using Kind = SolverStep::Kind;

enum Extra : std::uint8_t { balancing_scales, balanced_norm, imaginary_parts };

void read_geev(CallBuilder& in) {
  const LapackArguments& given = in.given;
  const auto vectors = [&](char job, const MatrixArgument& stored) {
    return in.choice(job, "NV") == 1 ? in.matrix(stored, given.n, given.n) : in.unwanted(stored);
  };
  in.call.left = vectors(given.jobvl, given.left);
  in.call.right = vectors(given.jobvr, given.right);
  in.take_list(given.routine.precision, given.n);
  if (!is_complex(given.routine.precision))
    in.call.extras[imaginary_parts] = in.matrix(given.extras[imaginary_parts], given.n, 1);
}

// cuSOLVER balances every matrix in full.
void read_geevx(CallBuilder& in) {
  const LapackArguments& given = in.given;
  read_geev(in);
  if (in.choice(given.balanc, "BNPS") + in.choice(given.sense, "NEVB") > 0) in.decline(Reason::job);
  const Precision real = real_of(given.routine.precision);
  in.call.extras[balancing_scales] =
      list_at(given.extras[balancing_scales].address, real, in.call.order());
  in.call.extras[balanced_norm] = list_at(given.extras[balanced_norm].address, real, 1);
  in.take_counts(2);
  in.call.overwrites_a = in.call.finds_vectors();
}

WorkspaceLengths workspace_of_geevx(const LapackArguments& given) {
  const bool has_vectors = given.jobvl == 'V' || given.jobvr == 'V';
  return {(has_vectors && !is_complex(given.routine.precision) ? 3 : 2) * given.n};
}

WorkspaceLengths workspace_of_geev(const LapackArguments& given) {
  return {workspace_of_geevx(given).elements + (is_complex(given.routine.precision) ? 0 : given.n)};
}

LapackCost cost(const Lapack& call) {
  return {.flops = (call.finds_vectors() ? 26 : 10) * cube_of(call),
          .gpu_flops = (call.left.elements() > 0 ? 90 : 34) * cube_of(call),
          .gpu_microseconds_a_column = (is_complex(call.a.precision) ? 430 : 240) +
                                       0.025 * static_cast<double>(call.order()),
          .openblas_nanoseconds_an_element = call.finds_vectors() ? 600.0 : 480,
          .openblas_meeting_microseconds_a_column = 3,
          .reduction_reads = 1.0 / 3};
}

/// A balanced matrix, with its eigenvalues and right vectors, all as complex numbers.
struct Eigensystem {
  View matrix;
  View squares;  ///< Of the lengths of its columns.
  View values;
  View vectors;
  View spare;

  /// Of right vectors, or with `of_adjoint` of left ones.
  void verify(Steps& steps, const View& of, bool of_adjoint) const {
    steps.product({matrix, of_adjoint ? Transpose::conjugate : Transpose::none}, {of}, spare);
    steps.run(kernel_call<VerifyResiduals>(by_columns(of), spare, of, values, squares, of_adjoint,
                                           tolerance_for(matrix)));
  }
};

// cuSOLVER has no left vectors. For a right one v with the residual r, u = (A - w I)^-H v has
// r^H u = 1, so that its own residual is as small, however ill-conditioned the eigenvalue is.
View left_vectors(Steps& steps, const Eigensystem& system) {
  constexpr Index bands = 32;
  constexpr Index most_teams = 2048;
  const Index order = system.matrix.rows();
  const Precision precision = system.matrix.precision;
  const View u = steps.copy_of(system.vectors);
  if (order == 1) return u;
  const View reduced = steps.copy_of(system.matrix);
  const Range below{1, order - 1};
  const Qr q{reduced.slice(0, below), steps.list(precision, below.count)};
  steps.run(kernel_call<ReduceToHessenberg>(
      {std::min(order, most_teams), ReduceToHessenberg::rounds_a_column * below.count}, reduced,
      q.factors, steps.room(precision, order, bands + 1)));
  steps.run(Blend{{reduced, Transpose::conjugate}, 0, system.spare});
  apply_q(steps, q, Transpose::conjugate, u.slice(0, below));
  steps.run(kernel_call<SolveShifted>(by_columns(u), system.spare, system.values, u,
                                      steps.room(precision, order, 2 * order), system.squares,
                                      steps.epsilon() / static_cast<double>(order)));
  apply_q(steps, q, Transpose::none, u.slice(0, below));
  system.verify(steps, u, true);
  return u;
}

// D^-1 P^T A P D V = V diag(w)
void write(const Lapack& call, Steps& steps) {
  const Index order = call.order();
  const Precision precision = call.a.precision;
  const View matrix = steps.upload(call.a);
  steps.require_well_scaled(matrix);
  const View rows = steps.room(integer_precision, order, 2);
  const View bounds = steps.list(integer_precision, 2);
  const View scales = steps.list(real_of(precision), order);
  steps.run(kernel_call<Balance>({}, matrix, rows, bounds, scales));
  if (call.counts.elements() > 0) {
    const View norm = steps.room_for(call.extras[balanced_norm]);
    steps.run(kernel_call<MeasureOneNorm>({}, matrix, norm));
    steps.output_verified(norm, call.extras[balanced_norm]);
    steps.output_verified(scales, call.extras[balancing_scales]);
    steps.output_verified(bounds, call.counts);
  }

  const auto square = [&] { return steps.room(complex_of(precision), order, order); };
  const Eigensystem system{square(), steps.squared_lengths(matrix),
                           steps.list(complex_of(precision), order), square(), square()};
  steps.run(kernel_call<MakeComplex>(by_columns(matrix), matrix, system.matrix));
  const View parts = steps.list(precision, is_complex(precision) ? order : 2 * order);
  const View stored = steps.room_for(matrix);
  steps.run(
      SolverStep{.kind = Kind::general_eigenvectors, .a = matrix, .list = parts, .v = stored});
  steps.run(kernel_call<UnpackEigenpairs>(by_columns(stored), stored, parts, system.vectors,
                                          system.values));
  system.verify(steps, system.vectors, false);
  steps.run(kernel_call<VerifyTrace>({}, system.matrix, system.values, system.squares,
                                     4 * tolerance_for(matrix)));
  steps.output_verified(parts.slice(0, {0, order}), call.list);
  if (!is_complex(precision))
    steps.output_verified(parts.slice(0, {order, order}), call.extras[imaginary_parts]);
  if (call.overwrites_a) {
    steps.run(kernel_call<VerifySchurForm>(by_columns(matrix), matrix, system.values,
                                           steps.squared_lengths(matrix), system.squares,
                                           tolerance_for(matrix)));
    steps.output_verified(matrix, call.a);
  }

  const auto output = [&](const View& vectors, const View& room, const View& host, bool are_left) {
    steps.run(kernel_call<StoreEigenvectors>(by_columns(room), room, vectors, system.values, rows,
                                             scales, are_left));
    steps.output(room, host);
  };
  if (call.left.elements() > 0)
    output(left_vectors(steps, system), steps.room_for(matrix), call.left, true);
  if (call.right.elements() > 0) output(system.vectors, stored, call.right, false);
}

}  // namespace

constinit const LapackDescription geev{
    {jobvl, jobvr, n, a, lda, list, wi, left, ld_left, right, ld_right, work, lwork, rwork, info},
    read_geev,
    workspace_of_geev,
    cost,
    write,
    one_method};
constinit const LapackDescription geevx{
    {balanc,       jobvl,  jobvr,   sense, n,        a,      lda, list,
     wi,           left,   ld_left, right, ld_right, found,  ihi, first_extra,
     second_extra, unread, unread,  work,  lwork,    unread, info},
    read_geevx,
    workspace_of_geevx,
    cost,
    write,
    one_method};

}  // namespace updraft::lapack
