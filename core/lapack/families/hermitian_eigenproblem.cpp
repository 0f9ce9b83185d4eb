// Hermitian eigenproblems: syev, syevd, syevr and syevx, and the generalised sygv, sygvd and sygvx.
// A device finds all the vectors whatever was asked for, since only they can verify the values.

#include "core/lapack/decompositions.hpp"
#include "core/lapack/description.hpp"
#include "core/lapack/kernels/kernels.hpp"
#include "core/lapack/probes.hpp"

namespace updraft::lapack {
namespace {

using enum LapackParameter;

constexpr LapackDescription::Methods methods{Method::fastest, Method::perturbed};

/// All the eigenvalues, with any vectors in the place of A.
void read_all(CallBuilder& in) {
  in.take_uplo();
  in.call.overwrites_a = in.choice(in.given.jobz, "NV") == 1;
  if (in.call.overwrites_a) in.call.left = in.call.a;
  in.take_list(real_of(in.given.routine.precision), in.given.n);
  in.call.counted = {0, in.given.n};
}

/// A range of the eigenvalues, with any vectors apart from A.
void read_range(CallBuilder& in) {
  const LapackArguments& given = in.given;
  in.take_uplo();
  in.choice(given.range, "AIV");
  Index wanted = given.n;
  if (given.range == 'V') {
    in.require(given.n == 0 || given.vl < given.vu);
    in.call.interval = {given.vl, given.vu};
    in.take_counts(1);
    // The program's arrays hold at least this, and as many as the device then counts.
    wanted = 1;
  }
  if (given.range == 'I') {
    const bool is_valid = given.il >= 1 && given.il <= std::max<Index>(given.n, 1) &&
                          given.iu >= std::min(given.n, given.il) && given.iu <= given.n;
    in.require(is_valid);
    if (!is_valid) return;
    in.call.counted.begin = given.il - 1;
    wanted = given.iu - in.call.counted.begin;
  }
  in.call.counted.count = wanted;
  in.call.left = in.choice(given.jobz, "NV") == 1 ? in.matrix(given.left, given.n, wanted)
                                                  : in.unwanted(given.left);
  in.call.overwrites_a = in.call.left.elements() > 0 && in.call.left.address == in.call.a.address;
  in.take_list(real_of(given.routine.precision), wanted);
}

template <void Read(CallBuilder&)>
void read_generalised(CallBuilder& in) {
  Read(in);
  in.require(in.given.itype >= 1 && in.given.itype <= 3);
  in.call.form = static_cast<int>(in.given.itype);
  in.call.definite = in.call.b = in.matrix(in.given.b, in.given.n, in.given.n);
}

bool is_real(const LapackArguments& given) { return !is_complex(given.routine.precision); }

WorkspaceLengths workspace_of_syev(const LapackArguments& given) {
  return {(is_real(given) ? 3 : 2) * given.n - 1};
}

WorkspaceLengths workspace_of_syevd(const LapackArguments& given) {
  const Index order = given.n;
  const Index square = order * order;
  if (order == 1) return {1, 1, 1};
  if (given.jobz != 'V') return {(is_real(given) ? 2 : 1) * order + 1, order, 1};
  return {is_real(given) ? 2 * square + 6 * order + 1 : square + 2 * order,
          2 * square + 5 * order + 1, 5 * order + 3};
}

WorkspaceLengths workspace_of_syevr(const LapackArguments& given) {
  return {(is_real(given) ? 26 : 2) * given.n, 24 * given.n, 10 * given.n};
}

WorkspaceLengths workspace_of_syevx(const LapackArguments& given) {
  return {(is_real(given) ? 8 : 2) * given.n};
}

LapackCost cost(const Lapack& call) {
  const double reduction = (call.b.elements() > 0 ? 8 : 4) * cube_of(call) / 3;
  const double share_of_vectors =
      static_cast<double>(call.left.columns()) / static_cast<double>(call.order());
  // The steps for an interval run once to count it, and again to deliver it.
  const double runs = call.interval ? 2 : 1;
  return {.flops = reduction + 3 * share_of_vectors * cube_of(call),
          .gpu_flops = runs * (reduction + 3 * cube_of(call)),
          .gpu_microseconds_a_column = runs * 10,
          .openblas_nanoseconds_an_element = 15 + 30 * share_of_vectors,
          .openblas_meeting_microseconds_a_column = 3,
          .reduction_reads = 1.0 / 6};
}

LapackCost cost_of_syev(const Lapack& call) {
  LapackCost by_iteration = cost(call);
  by_iteration.rotated_sets = call.finds_vectors() ? 1 : 0;
  return by_iteration;
}

/// Outputs the eigenvalues that are wanted, and returns their vectors.
View decompose(const Lapack& call, Steps& steps, const View& matrix) {
  const Range wanted = call.counted;
  steps.require_evenly_scaled(matrix);
  const View values = verified_eigenvectors(steps, matrix, call.uplo);
  if (call.interval) {
    const auto [lower, upper] = *call.interval;
    const View count = steps.room_for(call.counts);
    steps.run(kernels::kernel_call<kernels::CountInInterval>(
        {}, values, count, lower, upper, noise_in_values(matrix), wanted.begin, wanted.count));
    steps.output_verified(count, call.counts);
  }
  if (wanted.count > 0)
    steps.output_verified(values.slice(0, wanted), call.list.slice(0, {0, wanted.count}));
  return matrix.slice(1, {wanted.begin, call.finds_vectors() ? wanted.count : 0});
}

View room_of_vectors(const Lapack& call) { return call.left.slice(1, {0, call.counted.count}); }

// A = V diag(w) V^H
void write_ordinary(const Lapack& call, Steps& steps) {
  const View vectors = decompose(call, steps, steps.upload_hermitian(call.a));
  if (vectors.elements() > 0) steps.output_verified(vectors, room_of_vectors(call));
}

// With B = L L^H, form 1 is the ordinary problem of L^-1 A L^-H, and the others that of L^H A L.
// Its vectors V become L^-H V, or in form 3 L V.
void write_generalised(const Lapack& call, Steps& steps) {
  const TriangularFactor l = verified_cholesky(steps, steps.upload_hermitian(call.b));
  steps.output_verified(l.stored, call.b, {call.uplo, true});
  const View reduced = steps.upload_hermitian(call.a);
  if (call.form == 1) {
    steps.solve(l, reduced);
    steps.solve(l.adjoint(), reduced, Side::right);
  } else {
    steps.multiply(l.adjoint(), reduced);
    steps.multiply(l, reduced, Side::right);
  }
  steps.mirror(reduced, Uplo::lower);
  const View vectors = decompose(call, steps, reduced);
  if (vectors.elements() == 0) return;
  if (call.form == 3) {
    steps.multiply(l, vectors);
  } else {
    steps.solve(l.adjoint(), vectors);
  }
  steps.output(vectors, room_of_vectors(call));
}

}  // namespace

constinit const LapackDescription syev{{jobz, uplo, n, a, lda, list, work, lwork, rwork, info},
                                       read_all,
                                       workspace_of_syev,
                                       cost_of_syev,
                                       write_ordinary,
                                       methods};
constinit const LapackDescription syevd{
    {jobz, uplo, n, a, lda, list, work, lwork, rwork, lrwork, iwork, liwork, info},
    read_all,
    workspace_of_syevd,
    cost,
    write_ordinary,
    methods};
constinit const LapackDescription syevr{
    {jobz, range, uplo,    n,      a,    lda,   vl,    vu,     il,    iu,     unread, found,
     list, left,  ld_left, isuppz, work, lwork, rwork, lrwork, iwork, liwork, info},
    read_range,
    workspace_of_syevr,
    cost,
    write_ordinary,
    methods};
constinit const LapackDescription syevx{
    {jobz,  range, uplo, n,       a,    lda,   vl,    vu,    il,    iu,  unread,
     found, list,  left, ld_left, work, lwork, rwork, iwork, ifail, info},
    read_range,
    workspace_of_syevx,
    cost,
    write_ordinary,
    methods};
constinit const LapackDescription sygv{
    {itype, jobz, uplo, n, a, lda, b, ldb, list, work, lwork, rwork, info},
    read_generalised<read_all>,
    workspace_of_syev,
    cost_of_syev,
    write_generalised,
    methods};
constinit const LapackDescription sygvd{
    {itype, jobz, uplo, n, a, lda, b, ldb, list, work, lwork, rwork, lrwork, iwork, liwork, info},
    read_generalised<read_all>,
    workspace_of_syevd,
    cost,
    write_generalised,
    methods};
constinit const LapackDescription sygvx{
    {itype, jobz,   range, uplo, n,    a,       lda,  b,     ldb,   vl,    vu,    il,
     iu,    unread, found, list, left, ld_left, work, lwork, rwork, iwork, ifail, info},
    read_generalised<read_range>,
    workspace_of_syevx,
    cost,
    write_generalised,
    methods};

}  // namespace updraft::lapack
