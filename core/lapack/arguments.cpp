#include "core/lapack/arguments.hpp"

#include "core/lapack/description.hpp"

namespace updraft {

CallBuilder::CallBuilder(const LapackArguments& arguments)
    : given(arguments), call{arguments.routine} {
  call.a = takes(given.routine, LapackParameter::side)
               ? matrix(given.a, given.side == 'R' ? given.n : given.m, given.k)
               : matrix(given.a, given.m, given.n);
  if (call.a.elements() == 0) decline(Reason::degenerate);
}

std::size_t CallBuilder::choice(char letter, std::string_view letters) {
  const std::size_t index = letters.find(letter);
  require(index != letters.npos);
  return is_valid_ ? index : 0;
}

View CallBuilder::matrix(const MatrixArgument& stored, Index rows, Index columns) {
  require(stored.holds(rows, columns));
  return is_valid_ ? View::matrix(stored.address, given.routine.precision, rows, columns, stored.ld)
                   : no_array;
}

View CallBuilder::unwanted(const MatrixArgument& stored) {
  require(stored.ld >= 1);
  return no_array;
}

void CallBuilder::take_uplo() {
  call.uplo = choice(given.uplo, "UL") == 0 ? Uplo::upper : Uplo::lower;
}

void CallBuilder::take_diag() { call.unit = choice(given.diag, "NU") == 1; }

void CallBuilder::take_trans() {
  if (choice(given.trans, "NTC") != 0)
    call.transpose = reflection(given.trans == 'C' && is_complex(given.routine.precision));
}

void CallBuilder::take_adjoint() {
  choice(given.trans, is_complex(given.routine.precision) ? "NC" : "NT");
  take_trans();
}

void CallBuilder::take_right_hand_sides() {
  call.b = matrix(given.b, given.n, given.nrhs);
  call.solves = true;
  call.applies_factors = !call.overwrites_a;
  if (given.nrhs == 0) decline(Reason::degenerate);
}

void CallBuilder::take_list(Precision precision, Index length) {
  if (is_valid_) call.list = list_at(given.list, precision, length);
}

void CallBuilder::take_pivots(Pivoting pivoting, Index length) {
  call.pivoting = pivoting;
  if (is_valid_) call.pivots = list_at(given.pivots, integer_precision, length);
}

void CallBuilder::take_counts(Index length) {
  call.counts = list_at(given.counts, integer_precision, length);
}

void CallBuilder::take_block_triangles(Index reflectors) {
  constexpr Index most_blocks = 4096;  // Each takes several steps.
  require(given.nb >= 1 && (given.nb <= reflectors || reflectors == 0));
  call.extras[0] = matrix(given.extras[0], given.nb, reflectors);
  if (reflectors / most_blocks > given.nb) decline(Reason::job);
}

}  // namespace updraft
