// The textbook algorithms, unblocked and in complex double precision. They share no code with any
// LAPACK, so their rounding, and the signs of their vectors, differ as a GPU's do.

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/host_devices/kernels.hpp"
#include "tests/host_devices/schur_kernels.hpp"
#include "tests/support/dense.hpp"

namespace updraft::test {
namespace {

using Kind = SolverStep::Kind;

constexpr double epsilon = 0x1p-53;
constexpr int most_sweeps = 100;

bool lu(Dense& a, Index* pivots) {
  for (Index k = 0; k < std::min(a.rows, a.columns); ++k) {
    const auto size = [&](Index i) { return std::abs(a(i, k).real()) + std::abs(a(i, k).imag()); };
    Index best = k;
    for (Index i = k; i < a.rows; ++i) best = size(i) > size(best) ? i : best;
    pivots[k] = best + 1;
    a.swap_rows(k, best);
    if (a(k, k) == 0.0) return false;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k);
    for (Index j = k + 1; j < a.columns; ++j) {
      for (Index i = k + 1; i < a.rows; ++i) a(i, j) -= a(i, k) * a(k, j);
    }
  }
  return true;
}

void lu_solve(const SolverStep& step, const Index* pivots) {
  const auto permute = [&](bool back) {
    Dense b(step.b);
    for (Index turn = 0; turn < b.rows; ++turn) {
      const Index row = back ? b.rows - 1 - turn : turn;
      b.swap_rows(row, pivots[row] - 1);
    }
    b.store(step.b);
  };
  const bool transposed = step.transpose != Transpose::none;
  if (!transposed) permute(false);
  for (const bool by_l : {!transposed, transposed}) {
    run_on_host(Triangular{true,
                           Side::left,
                           by_l ? Uplo::lower : Uplo::upper,
                           by_l,
                           1,
                           {step.a, step.transpose},
                           step.b});
  }
  if (transposed) permute(true);
}

bool cholesky(Dense& a) {
  for (Index k = 0; k < a.rows; ++k) {
    if (!(a(k, k).real() > 0)) return false;
    a(k, k) = std::sqrt(a(k, k).real());
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k).real();
    for (Index j = k + 1; j < a.rows; ++j) {
      for (Index i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * std::conj(a(j, k));
      a(k, j) = NAN;
    }
  }
  return true;
}

/// Applies I - factor v v^H to the columns of `b` from `first` on. v is column k of `a`, with a one
/// on the diagonal and zeros above.
void reflect(const Dense& a, Index k, Scalar factor, Dense& b, Index first) {
  for (Index j = first; j < b.columns; ++j) {
    Scalar sum = b(k, j);
    for (Index i = k + 1; i < a.rows; ++i) sum += std::conj(a(i, k)) * b(i, j);
    sum *= factor;
    b(k, j) -= sum;
    for (Index i = k + 1; i < a.rows; ++i) b(i, j) -= sum * a(i, k);
  }
}

Dense qr(Dense& a) {
  Dense factors(std::min(a.rows, a.columns), 1);
  for (Index k = 0; k < factors.rows; ++k) {
    const double below = a.length(k, k + 1);
    // Subnormal numbers have too few digits for a unitary reflector, and count for nothing here.
    const bool is_subnormal = std::hypot(below, std::abs(a(k, k))) < 0x1p-960;
    if (is_subnormal || (below == 0 && a(k, k).imag() == 0)) continue;
    const double diagonal = -std::copysign(std::hypot(below, std::abs(a(k, k))), a(k, k).real());
    factors(k, 0) = (diagonal - a(k, k)) / diagonal;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k) - diagonal;
    a(k, k) = diagonal;
    reflect(a, k, std::conj(factors(k, 0)), a, k + 1);
  }
  return factors;
}

Dense form_q(const Dense& a, const Dense& factors, Index columns) {
  Dense q = Dense::identity(a.rows, columns);
  for (Index k = factors.rows - 1; k >= 0; --k) reflect(a, k, factors(k, 0), q, k);
  return q;
}

/// Jacobi's rotation, which makes diagonal the Hermitian matrix [first off; conj(off) second].
struct Rotation {
  Rotation(double first, double second, Scalar off) {
    const double ratio = (second - first) / (2 * std::abs(off));
    const double tangent = std::copysign(1.0, ratio) / (std::abs(ratio) + std::hypot(1.0, ratio));
    cosine = 1 / std::hypot(1.0, tangent);
    sine = tangent * cosine * off / std::abs(off);
    shift = tangent * std::abs(off);
  }

  // In this form, a tiny rotation adds a tiny error.
  void of_columns(Dense& a, Index p, Index q) const {
    const double loss = std::norm(sine) / (1 + cosine);
    for (Index i = 0; i < a.rows; ++i) {
      const Scalar x = a(i, p);
      a(i, p) -= loss * x + std::conj(sine) * a(i, q);
      a(i, q) += sine * x - loss * a(i, q);
    }
  }

  double cosine;
  Scalar sine;
  double shift;  ///< From the first diagonal element to the second.
};

/// Calls `rotate(p, q)` for each pair, until it has said of all of them that there was no need.
template <class Rotate>
bool sweep(Index n, Rotate rotate) {
  for (int round = 0; round < most_sweeps; ++round) {
    bool rotated = false;
    for (Index q = 1; q < n; ++q) {
      for (Index p = 0; p < q; ++p) rotated |= rotate(p, q);
    }
    if (!rotated) return true;
  }
  return false;
}

template <class Key>
std::vector<Index> order_by(Index n, Key key) {
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

Dense columns_of(const Dense& a, const std::vector<Index>& order) {
  return Dense::from(a.rows, a.columns, [&](Index i, Index j) { return a(i, order[j]); });
}

bool eigenproblem(Dense& a, const View& list) {
  Dense vectors = Dense::identity(a.rows, a.rows);
  const double negligible = epsilon * a.norm() / static_cast<double>(8 * a.rows);
  const bool converged = sweep(a.rows, [&](Index p, Index q) {
    if (std::abs(a(p, q)) <= negligible) return false;
    const double first = a(p, p).real();
    const double second = a(q, q).real();
    const Rotation rotation(first, second, a(p, q));
    rotation.of_columns(a, p, q);
    rotation.of_columns(vectors, p, q);
    a(p, p) = first - rotation.shift;
    a(q, q) = second + rotation.shift;
    a(p, q) = a(q, p) = 0;
    for (Index j = 0; j < a.rows; ++j) {
      for (const Index i : {p, q}) a(i, j) = std::conj(a(j, i));
    }
    return true;
  });
  const auto order = order_by(a.rows, [&](Index j) { return a(j, j).real(); });
  Dense::from(a.rows, 1, [&](Index i, Index) { return a(order[i], order[i]); }).store(list);
  a = columns_of(vectors, order);
  return converged;
}

// Rotations make the columns orthogonal. Their QR then completes a basis, whatever the rank.
bool svd(Dense& a, const SolverStep& step) {
  Dense v = Dense::identity(a.columns, a.columns);
  const double negligible = std::pow(epsilon * epsilon * a.norm(), 2);
  const bool converged = sweep(a.columns, [&](Index p, Index q) {
    Scalar product = 0;
    double first = 0;
    double second = 0;
    for (Index i = 0; i < a.rows; ++i) {
      product += std::conj(a(i, p)) * a(i, q);
      first += std::norm(a(i, p));
      second += std::norm(a(i, q));
    }
    if (std::min(first, second) <= negligible ||
        std::abs(product) <= 4 * epsilon * std::sqrt(first) * std::sqrt(second))
      return false;
    const Rotation rotation(first, second, product);
    rotation.of_columns(a, p, q);
    rotation.of_columns(v, p, q);
    return true;
  });
  const auto order = order_by(a.columns, [&](Index j) { return -a.length(j); });
  a = columns_of(a, order);
  Dense::from(a.columns, 1, [&](Index j, Index) { return a.length(j); }).store(step.list);
  const Dense factors = qr(a);
  form_q(a, factors, step.b.columns()).store(step.b);
  Dense::from(v.rows, v.rows, [&](Index i, Index j) {
    return v(i, order[j]) * std::copysign(1.0, a(j, j).real());
  }).store(step.v);
  return converged;
}

}  // namespace

Status::Code run_on_host(const SolverStep& step) {
  Dense a(step.a);
  auto* const pivots = pointer_to<Index>(step.list.address);
  bool passed = true;
  switch (step.kind) {
    case Kind::lu:
      passed = lu(a, pivots);
      break;
    case Kind::lu_solve:
      lu_solve(step, pivots);
      break;
    case Kind::cholesky:
      passed = cholesky(a);
      break;
    case Kind::qr:
      qr(a).store(step.list);
      break;
    case Kind::form_q:
      a = form_q(a, Dense(step.list), a.columns);
      break;
    case Kind::eigenvectors:
      passed = eigenproblem(a, step.list);
      break;
    case Kind::polar_svd:
      passed = svd(a, step);
      std::ranges::fill(a.values, NAN);
      break;
    case Kind::general_eigenvectors:
      passed = general_eigenproblem(a, step);
      break;
  }
  a.store(step.a);
  using enum Status::Code;
  return passed ? ok : step.iterates() ? inaccurate : rejected;
}

}  // namespace updraft::test
