#include "shim/lapack/signature.hpp"

#include <algorithm>
#include <limits>

#include "core/imagined.hpp"
#include "core/lapack/steps.hpp"

namespace updraft {

LapackSignature::LapackSignature(Routine routine) : routine_(routine) {
  const Lapack call = imagined_lapack(routine, 1, 1, 1);
  is_sized_by_sides_ = call.applies_factors && !estimates_condition(call);
  int hidden_lengths = 0;
  for (const LapackParameter parameter : parameters_of(routine)) {
    positions_.at(static_cast<int>(parameter)) = ++words_;
    hidden_lengths += is_letter(parameter) ? 1 : 0;
  }
  words_ += hidden_lengths;
}

LapackArguments LapackSignature::read(Frame frame, IntegerWidth width) const {
  LapackArguments given{routine_};
  const auto take = [&]<class Field>(LapackParameter parameter, Field& field) {
    if (!has(parameter)) return;
    const void* value = argument(frame, parameter);
    if constexpr (std::is_same_v<Field, char>) field = capital(*static_cast<const char*>(value));
    if constexpr (std::is_same_v<Field, Index>) field = read_integer(value, width);
    if constexpr (std::is_same_v<Field, double>)
      field = read_scalar(value, real_of(routine_.precision)).real();
    if constexpr (std::is_same_v<Field, Address>) field = address_of(value);
  };
  const auto take_matrix = [&](LapackParameter array, LapackParameter ld, auto& matrix) {
    take(array, matrix.address);
    matrix.ld = given.m;
    take(ld, matrix.ld);
  };
  take(jobz, given.jobz);
  take(jobu, given.jobu);
  take(jobvt, given.jobvt);
  take(jobvl, given.jobvl);
  take(jobvr, given.jobvr);
  take(balanc, given.balanc);
  take(sense, given.sense);
  take(range, given.range);
  take(norm, given.norm);
  take(side, given.side);
  take(uplo, given.uplo);
  take(trans, given.trans);
  take(diag, given.diag);
  take(itype, given.itype);
  take(has(m) ? m : n, given.m);
  take(n, given.n);
  take(k, given.k);
  take(nb, given.nb);
  take(nrhs, given.nrhs);
  take(rcond, given.rcond);
  take(anorm, given.anorm);
  if (given.range == 'V') {
    take(vl, given.vl);
    take(vu, given.vu);
  }
  if (given.range == 'I') {
    take(il, given.il);
    take(iu, given.iu);
  }
  take_matrix(a, lda, given.a);
  take_matrix(b, ldb, given.b);
  take(list, given.list);
  take_matrix(left, ld_left, given.left);
  take_matrix(right, ld_right, given.right);
  take_matrix(first_extra, ld_extra, given.extras[0]);
  take_matrix(second_extra, ld_extra, given.extras[1]);
  take_matrix(has(wi) ? wi : third_extra, ld_extra, given.extras[2]);
  return given;
}

WorkspaceLengths LapackSignature::workspace(Frame frame, IntegerWidth width) const {
  const auto length = [&](LapackParameter parameter) {
    return has(parameter) ? read_integer(argument(frame, parameter), width)
                          : std::numeric_limits<Index>::max();
  };
  return {length(lwork), length(lrwork), length(liwork)};
}

}  // namespace updraft
