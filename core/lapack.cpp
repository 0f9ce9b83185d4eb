#include "core/lapack.hpp"

#include <bit>

namespace updraft {
namespace {

using enum Operation;

double real_flops(const Lapack& call) {
  const auto m = static_cast<double>(std::max(call.a.rows(), call.a.columns()));
  const auto n = static_cast<double>(call.order());
  const double cube = n * n * n;
  const double solving = call.solves() ? 2 * n * n * static_cast<double>(call.b.columns()) : 0;
  const double qr = 2 * m * n * n - 2 * cube / 3;
  const double vectors = static_cast<double>(call.left.elements() + call.right.elements());
  switch (call.operation()) {
    case getrs:
    case potrs:
      return solving;
    case getrf:
    case gesv:
      return qr / 2 + solving;
    case getri:
      return 4 * cube / 3;
    case potrf:
    case posv:
      return cube / 3 + solving;
    case potri:
      return 2 * cube / 3;
    case geqrf:
      return qr;
    case orgqr: {
      const auto k = static_cast<double>(call.list.rows());
      return 4 * m * n * k - 2 * (m + n) * k * k + 4 * k * k * k / 3;
    }
    case gesdd:
    case gesvd:
      return qr + 4 * cube / 3 + 4 * n * vectors;
    default:
      return (call.is_generalised() ? 8 * cube / 3 : 4 * cube / 3) + 3 * n * vectors;
  }
}

}  // namespace

bool Lapack::is_given_factors() const {
  const Operation operation = routine.operation;
  return operation == getrs || operation == getri || operation == potrs || operation == potri;
}

bool Lapack::overwrites_a() const {
  if (!is_svd() && !is_eigenproblem()) return !(is_given_factors() && solves());
  return left.address == a.address || right.address == a.address;
}

bool Check::accepts(const Findings& findings) const {
  if (findings.largest_size == 0) return true;
  const auto largest = std::bit_cast<double>(findings.largest_size);
  const auto smallest = std::bit_cast<double>(~findings.smallest_size_inverted);
  return findings.weak_pivot == 0 && smallest >= least_size && largest <= most_size &&
         largest / most_spread <= smallest;
}

double flops_of(const Lapack& call) {
  return (is_complex(call.a.precision) ? 4 : 1) * real_flops(call);
}

}  // namespace updraft
