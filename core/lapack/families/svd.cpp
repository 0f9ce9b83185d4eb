// The singular value decomposition: gesdd and gesvd. A device finds the vectors of both sides
// whatever was asked for, since only they can verify the values.

#include "core/lapack/decompositions.hpp"
#include "core/lapack/description.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;

void take_vectors(CallBuilder& in, char left_job, char right_job) {
  const LapackArguments& given = in.given;
  Lapack& call = in.call;
  const auto vectors = [&](char job, const MatrixArgument& stored, Index rows, Index columns) {
    in.choice(job, "ASON");
    if (job == 'A' || job == 'S') return in.matrix(stored, rows, columns);
    const View none = in.unwanted(stored);
    return job == 'O' ? in.matrix(given.a, rows, columns) : none;
  };
  in.require(left_job != 'O' || right_job != 'O');
  call.left = vectors(left_job, given.left, given.m, left_job == 'A' ? given.m : call.order());
  call.right = vectors(right_job, given.right, right_job == 'A' ? given.n : call.order(), given.n);
  call.overwrites_a = call.left.address == call.a.address || call.right.address == call.a.address;
  in.take_list(real_of(given.routine.precision), call.order());
  call.method = first_method_of_svd(given.routine.precision);
}

void read_gesvd(CallBuilder& in) { take_vectors(in, in.given.jobu, in.given.jobvt); }

// One letter serves both sides. O means S for the side that A cannot hold.
void read_gesdd(CallBuilder& in) {
  const char job = in.given.jobu;
  const char other = job == 'O' ? 'S' : job;
  const bool is_wide = in.given.m < in.given.n;
  take_vectors(in, is_wide ? other : job, is_wide ? job : other);
}

WorkspaceLengths workspace_of_gesvd(const LapackArguments& given) {
  const auto [small, large] = std::minmax(given.m, given.n);
  return {.elements = is_complex(given.routine.precision) ? 2 * small + large
                                                          : std::max(3 * small + large, 5 * small),
          .less_may_do = true};
}

Index elements_for_gesdd(char job, bool is_complex, Index small, Index large) {
  const Index square = small * small;
  if (is_complex) {
    if (job == 'N') return 2 * small + large;
    if (job == 'S') return square + 3 * small;
    return (job == 'O' ? 2 : 1) * square + 2 * small + large;
  }
  if (job == 'N') return 3 * small + std::max(large, 7 * small);
  if (job == 'O') return 3 * small + std::max(large, 5 * square + 4 * small);
  return 4 * square + 6 * small + (job == 'S' ? small : large);
}

WorkspaceLengths workspace_of_gesdd(const LapackArguments& given) {
  const auto [small, large] = std::minmax(given.m, given.n);
  return {
      .elements = elements_for_gesdd(given.jobu, is_complex(given.routine.precision), small, large),
      .less_may_do = true};
}

LapackCost cost_of_gesdd(const Lapack& call) { return cost_of_svd(call, 0); }

LapackCost cost_of_gesvd(const Lapack& call) {
  return cost_of_svd(call,
                     (call.left.elements() > 0 ? 1 : 0) + (call.right.elements() > 0 ? 1 : 0));
}

// A = U diag(s) V^H. A wide matrix is worked on as its adjoint, whose vectors change sides.
void write(const Lapack& call, Steps& steps) {
  const bool is_wide = call.a.rows() < call.a.columns();
  View tall = steps.upload(call.a);
  steps.require_evenly_scaled(tall);
  if (is_wide) {
    tall = steps.transposed(tall, steps.adjoint());
    steps.require_evenly_scaled(tall);
  }
  const Index long_vectors = is_wide ? call.right.rows() : call.left.columns();
  Svd svd = verified_svd(steps, tall, std::max(long_vectors, call.order()));
  if (is_wide) std::swap(svd.u, svd.v);
  steps.output_verified(svd.values, call.list);
  if (call.left.elements() > 0) steps.output_verified(svd.u, call.left);
  if (call.right.elements() > 0)
    steps.output_verified(steps.transposed(svd.v, steps.adjoint()), call.right);
}

}  // namespace

constinit const LapackDescription gesdd{
    {jobu, m, n, a, lda, list, left, ld_left, right, ld_right, work, lwork, rwork, iwork, info},
    read_gesdd,
    workspace_of_gesdd,
    cost_of_gesdd,
    write,
    methods_of_svd};
constinit const LapackDescription gesvd{
    {jobu, jobvt, m, n, a, lda, list, left, ld_left, right, ld_right, work, lwork, rwork, info},
    read_gesvd,
    workspace_of_gesvd,
    cost_of_gesvd,
    write,
    methods_of_svd};

}  // namespace updraft::lapack
