// Every level-3 routine takes its flags, its sizes, alpha, and then its matrices, with beta before
// C. A batch's counts come last.

#include "shim/blas/illegal_argument.hpp"

#include <vector>

namespace updraft {
namespace {

struct Flag {
  std::string_view letters;
  int first_code;
};

constexpr Flag layout{"RC", cblas_row_major};
constexpr Flag side{"LR", cblas_left};
constexpr Flag uplo{"UL", cblas_upper};
constexpr Flag transpose{"NTC", cblas_no_transpose};
constexpr Flag diagonal{"NU", cblas_non_unit};

using Size = Index BlasArguments::*;
using Matrix = MatrixArgument BlasArguments::*;

constexpr Size m = &BlasArguments::m;
constexpr Size n = &BlasArguments::n;
constexpr Size k = &BlasArguments::k;
constexpr Matrix a = &BlasArguments::a;
constexpr Matrix b = &BlasArguments::b;
constexpr Matrix c = &BlasArguments::c;

struct Parameters {
  std::vector<Flag> flags;
  std::vector<Size> sizes;
  std::vector<Matrix> matrices{a, b, c};
  bool has_strides = false;

  int position_of_size(int index) const { return static_cast<int>(flags.size()) + 1 + index; }
  int position_of_ld(int index) const {
    const int first = position_of_size(static_cast<int>(sizes.size())) + 2;
    return first + index * (has_strides ? 3 : 2) + (matrices[index] == c ? 1 : 0);
  }
  int position_of_count() const { return position_of_ld(2) + (has_strides ? 2 : 1); }
};

Parameters parameters_of(Operation operation) {
  switch (family_of(operation)) {
    case Family::general:
      return {
          {transpose, transpose}, {m, n, k}, {a, b, c}, operation == Operation::gemm_batch_strided};
    case Family::half_of_general:
      return {{uplo, transpose, transpose}, {n, k}};
    case Family::symmetric:
      return {{side, uplo}, {m, n}};
    case Family::rank_update:
      if (operation == Operation::syrk || operation == Operation::herk)
        return {{uplo, transpose}, {n, k}, {a, c}};
      return {{uplo, transpose}, {n, k}};
    case Family::triangular:
      return {{side, uplo, transpose, diagonal}, {m, n}, {a, b}};
  }
  __builtin_unreachable();
}

/// For arguments that `describe` rejects. They go one by one into a valid call, until it is not.
int find_among(const Parameters& parameters, const BlasArguments& given) {
  BlasArguments trial = given;
  trial.m = trial.n = trial.k = 0;
  trial.a.ld = trial.b.ld = trial.c.ld = 1;
  // Only a rank update has a transpose that is illegal in some precisions.
  if (!describe(trial)) return static_cast<int>(parameters.flags.size());
  for (int i = 0; i < std::ssize(parameters.sizes); ++i) {
    if (given.*parameters.sizes[i] < 0) return parameters.position_of_size(i);
  }
  trial = given;
  trial.a.ld = trial.b.ld = trial.c.ld = std::max<Index>({given.m, given.n, given.k, 1});
  int matrix = 0;
  for (; matrix + 1 < std::ssize(parameters.matrices); ++matrix) {
    trial.*parameters.matrices[matrix] = given.*parameters.matrices[matrix];
    if (!describe(trial)) break;
  }
  return parameters.position_of_ld(matrix);
}

bool is_legal(const Flag& flag, bool is_cblas, const void* values, Index index) {
  if (!is_cblas)
    return flag.letters.find(capital(static_cast<const char*>(values)[index])) != flag.letters.npos;
  const Index choice = read_integer(values, IntegerWidth::bits32, index) - flag.first_code;
  return choice >= 0 && choice < std::ssize(flag.letters);
}

}  // namespace

int find_illegal_argument(const RoutineName& name, const Frame& frame, IntegerWidth width) {
  const bool is_cblas = name.spelling.is_cblas();
  const bool is_grouped = name.routine.operation == Operation::gemm_batch;
  const Parameters parameters = parameters_of(name.routine.operation);
  // No real number that is passed by value may come before this position.
  const auto value_at = [&](int position, bool is_array) -> const void* {
    const Frame::Word& word = frame[Frame::integer_slot(is_cblas ? position : position - 1)];
    return is_cblas && !is_array ? &word : pointer_to(word);
  };
  if (is_cblas && !is_legal(layout, true, value_at(0, false), 0)) return 0;
  const Index groups =
      is_grouped ? read_integer(value_at(parameters.position_of_count(), false), width) : 1;
  for (int i = 0; i < std::ssize(parameters.flags); ++i) {
    for (Index group = 0; group < groups; ++group) {
      if (!is_legal(parameters.flags[i], is_cblas, value_at(i + 1, is_grouped), group))
        return i + 1;
    }
  }
  int position = 0;
  Signature(name.routine, is_cblas).read(frame, width, [&](const BlasArguments& arguments) {
    if (!describe(arguments)) position = find_among(parameters, arguments);
    return position == 0;
  });
  if (position != 0) return position;
  return parameters.position_of_count() + (is_grouped && groups >= 0 ? 1 : 0);
}

}  // namespace updraft
