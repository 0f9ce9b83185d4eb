#include "tests/support/lapack_algebra.hpp"

#include <limits>

#include "tests/support/cases.hpp"

namespace updraft::test {
namespace {

/// X = (I - factor v v^H) X, for a v that is zero above row `top`.
void reflect(const Dense& v, Scalar factor, Dense& x, Index top = 0) {
  for (Index j = 0; j < x.columns; ++j) {
    Scalar sum = 0;
    for (Index i = top; i < x.rows; ++i) sum += std::conj(v(i, 0)) * x(i, j);
    sum *= factor;
    for (Index i = top; i < x.rows; ++i) x(i, j) -= sum * v(i, 0);
  }
}

/// X in the mirror that takes `column` to the first axis.
Dense aligned(const Dense& column, Dense x) {
  const double length = column.norm();
  if (length < 0x1p-500) return x;
  Dense v = (1 / length) * column;
  v(0, 0) += std::polar(1.0, std::arg(v(0, 0)));
  reflect(v, 1 / std::abs(v(0, 0)), x);
  return x;
}

/// A symmetric one. `beside[i]` joins rows i and i + 1.
struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;

  /// By Sylvester's law of inertia.
  Index count_below(double bound) const {
    Index count = 0;
    double pivot = 1;
    for (std::size_t i = 0; i < diagonal.size(); ++i) {
      pivot = diagonal[i] - bound - (i > 0 ? beside[i - 1] * beside[i - 1] / pivot : 0);
      if (pivot == 0) pivot = std::numeric_limits<double>::min();
      count += pivot < 0 ? 1 : 0;
    }
    return count;
  }

  /// Counted from the least, by bisection.
  double eigenvalue(Index index) const {
    double step = 0;
    for (const auto* elements : {&diagonal, &beside}) {
      for (const double element : *elements) step = std::max(step, 2 * std::abs(element));
    }
    double value = 0;
    for (int bit = 0; bit < 56; ++bit, step /= 2)
      value += count_below(value) > index ? -step : step;
    return value;
  }
};

}  // namespace

Dense operator*(const Dense& a, const Dense& b) {
  Dense product(a.rows, b.columns);
  for (Index j = 0; j < b.columns; ++j) {
    for (Index p = 0; p < a.columns; ++p) {
      for (Index i = 0; i < a.rows; ++i) product(i, j) += a(i, p) * b(p, j);
    }
  }
  return product;
}

Dense operator*(Scalar factor, Dense a) {
  for (Scalar& value : a.values) value *= factor;
  return a;
}

Dense operator-(Dense a, const Dense& b) {
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] -= b.values.at(i);
  return a;
}

Dense adjoint(const Dense& a) {
  return Dense::from(a.columns, a.rows, [&](Index i, Index j) { return std::conj(a(j, i)); });
}

Dense transposed(const Dense& a) {
  return Dense::from(a.columns, a.rows, [&](Index i, Index j) { return a(j, i); });
}

Dense as_read(const Dense& a, char trans) {
  return trans == 'N' ? a : trans == 'T' ? transposed(a) : adjoint(a);
}

Dense block_of(const Dense& a, Range rows, Range columns) {
  return Dense::from(rows.count, columns.count,
                     [&](Index i, Index j) { return a(rows.begin + i, columns.begin + j); });
}

Dense corner(const Dense& a, Index rows, Index columns) {
  return block_of(a, {0, rows}, {0, columns});
}

Dense column_of(const Dense& a, Index j) { return block_of(a, {0, a.rows}, {j, 1}); }

Dense unit_triangle(const Dense& a, Uplo uplo) {
  Dense triangle = a.within({uplo});
  for (Index i = 0; i < std::min(a.rows, a.columns); ++i) triangle(i, i) = 1;
  return triangle;
}

Dense mirrored(const Dense& a, Uplo uplo, bool hermitian) {
  return Dense::from(a.rows, a.rows, [&](Index i, Index j) -> Scalar {
    if (i == j) return hermitian ? a(i, i).real() : a(i, i);
    if ((i > j) == (uplo == Uplo::lower)) return a(i, j);
    return hermitian ? std::conj(a(j, i)) : a(j, i);
  });
}

Dense weighted(const Dense& list, Dense x) {
  for (Index j = 0; j < x.columns; ++j) {
    for (Index i = 0; i < x.rows; ++i) x(i, j) *= list(i, 0);
  }
  return x;
}

Dense trial_vectors(Index length) {
  if (length <= 16) return Dense::identity(length, length);
  Random random(1);
  return Dense::from(length, 3, [&](Index, Index) { return random.pick({-2, -1, 1, 2}); });
}

double distance(const Dense& a, const Dense& b, double scale) {
  return (a - b).norm() / std::max(scale, std::numeric_limits<double>::min());
}

double distance(const Dense& a, const Dense& b) { return distance(a, b, b.norm()); }

double from_orthonormal(const Dense& q) {
  const Dense x = trial_vectors(q.columns);
  return distance(adjoint(q) * (q * x), x);
}

Dense cholesky_factor(Dense a) {
  for (Index j = 0; j < a.rows; ++j) {
    for (Index p = 0; p < j; ++p) {
      for (Index i = j; i < a.rows; ++i) a(i, j) -= a(i, p) * std::conj(a(j, p));
    }
    const double root = std::sqrt(a(j, j).real());
    for (Index i = j; i < a.rows; ++i) a(i, j) /= root;
  }
  return a.within({Uplo::lower});
}

Dense divided(const Dense& l, Dense x) {
  for (Index j = 0; j < x.columns; ++j) {
    for (Index p = 0; p < x.rows; ++p) {
      x(p, j) /= l(p, p);
      for (Index i = p + 1; i < x.rows; ++i) x(i, j) -= l(i, p) * x(p, j);
    }
  }
  return x;
}

Dense reflected(const Dense& stored, const Dense& factors, Dense x, bool by_adjoint) {
  for (Index turn = 0; turn < factors.rows; ++turn) {
    const Index k = by_adjoint ? turn : factors.rows - 1 - turn;
    Dense v = column_of(stored, k);
    v(k, 0) = 1;
    reflect(v, by_adjoint ? std::conj(factors(k, 0)) : factors(k, 0), x, k);
  }
  return x;
}

// Gram and Schmidt's method, with the longest column first.
Dense outside_range(Dense a, Index rank, Dense x) {
  for (Index step = 0; step < rank; ++step) {
    Index longest = 0;
    double length = 0;
    for (Index j = 0; j < a.columns; ++j) {
      const double own = a.length(j);
      if (own > length) longest = j;
      length = std::max(length, own);
    }
    const Dense direction = (1 / length) * column_of(a, longest);
    for (Dense* matrix : {&a, &x}) reflect(direction, 1, *matrix);
  }
  return x;
}

Dense eigenvalues(Dense a) {
  Tridiagonal reduced{{a(0, 0).real()}, {}};
  while (a.rows > 1) {
    const Range rest{1, a.rows - 1};
    const Dense below = block_of(a, rest, {0, 1});
    a = aligned(below, adjoint(aligned(below, block_of(a, rest, rest))));
    reduced.beside.push_back(below.norm());
    reduced.diagonal.push_back(a(0, 0).real());
  }
  return Dense::from(std::ssize(reduced.diagonal), 1,
                     [&](Index i, Index) { return reduced.eigenvalue(i); });
}

// They are eigenvalues of the matrix that has A's bidiagonal form beside a diagonal of zeros (Golub
// and Kahan, 1965).
Dense singular_values(Dense a) {
  if (a.rows < a.columns) a = adjoint(a);
  const Index n = a.columns;
  Tridiagonal reduced{std::vector<double>(2 * n), {}};
  while (a.rows > 0) {
    const Dense first = column_of(a, 0);
    reduced.beside.push_back(first.norm());
    a = adjoint(aligned(first, block_of(a, {0, a.rows}, {1, a.columns - 1})));
  }
  return Dense::from(n, 1, [&](Index i, Index) { return reduced.eigenvalue(2 * n - 1 - i); });
}

}  // namespace updraft::test
