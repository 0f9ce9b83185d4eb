// The QR algorithm with single complex shifts. A real matrix's results are made real afterwards,
// which is accurate only if its eigenvectors are well conditioned.

#include "tests/host_devices/schur_kernels.hpp"

#include <algorithm>

namespace updraft::test {
namespace {

constexpr double epsilon = 0x1p-53;

/// The rotation of rows p and q that takes [x; y] to a multiple of [1; 0].
struct Givens {
  Givens(Index p, Index q, Scalar x, Scalar y) : p(p), q(q) {
    const double length = std::hypot(std::abs(x), std::abs(y));
    if (y == 0.0 || length < 0x1p-960) return;
    cosine = x / length;
    sine = y / length;
  }

  void of_rows(Dense& a) const {
    for (Index j = 0; j < a.columns; ++j) {
      const Scalar x = a(p, j);
      a(p, j) = std::conj(cosine) * x + std::conj(sine) * a(q, j);
      a(q, j) = cosine * a(q, j) - sine * x;
    }
  }

  /// By its adjoint.
  void of_columns(Dense& a) const {
    for (Index i = 0; i < a.rows; ++i) {
      const Scalar x = a(i, p);
      a(i, p) = cosine * x + sine * a(i, q);
      a(i, q) = std::conj(cosine) * a(i, q) - std::conj(sine) * x;
    }
  }

  Index p;
  Index q;
  Scalar cosine = 1;
  Scalar sine = 0;
};

/// The eigenvalue of the block that ends at row k which is nearer to its last element.
Scalar wilkinson_shift(const Dense& t, Index k) {
  const Scalar half = (t(k - 1, k - 1) - t(k, k)) / 2.0;
  const Scalar root = std::sqrt(half * half + t(k - 1, k) * t(k, k - 1));
  return t(k, k) + (std::abs(half + root) < std::abs(half - root) ? half + root : half - root);
}

/// T becomes triangular, and Z T Z^H stays what it was.
bool triangulate(Dense& t, Dense& z) {
  const auto transform = [&](const Givens& rotation) {
    rotation.of_rows(t);
    rotation.of_columns(t);
    rotation.of_columns(z);
  };
  const auto clear = [&](Index i, Index j) {
    transform({j + 1, i, t(j + 1, j), t(i, j)});
    t(i, j) = 0;
  };
  for (Index j = 0; j < t.rows; ++j) {
    for (Index i = j + 2; i < t.rows; ++i) clear(i, j);
  }
  const double negligible = epsilon * t.norm() / static_cast<double>(t.rows);
  for (Index last = t.rows - 1, sweeps = 1; last > 0; ++sweeps) {
    Index first = last;
    while (first > 0 && std::abs(t(first, first - 1)) > negligible) --first;
    if (first > 0) t(first, first - 1) = 0;
    if (first == last) {
      --last;
      sweeps = 0;
      continue;
    }
    if (sweeps > 300) return false;
    const Scalar shift = wilkinson_shift(t, last) + (sweeps % 10 == 0 ? t(last, last - 1) : 0);
    transform({first, first + 1, t(first, first) - shift, t(first + 1, first)});
    for (Index j = first; j + 2 <= last; ++j) clear(j + 2, j);
  }
  return true;
}

Dense eigenvectors(const Dense& t, const Dense& z) {
  const double least_gap = std::max(epsilon * t.norm(), 0x1p-960);
  Dense vectors(t.rows, t.rows);
  for (Index j = 0; j < t.rows; ++j) {
    Dense x(j + 1, 1);
    x(j, 0) = 1;
    for (Index i = j - 1; i >= 0; --i) {
      for (Index k = i + 1; k <= j; ++k) x(i, 0) += t(i, k) * x(k, 0);
      const Scalar gap = t(j, j) - t(i, i);
      x(i, 0) /= std::abs(gap) < least_gap ? least_gap : gap;
      const double size = std::max(1.0, std::abs(x(i, 0)));
      for (Scalar& value : x.values) value /= size;
    }
    for (Index k = 0; k <= j; ++k) {
      for (Index i = 0; i < t.rows; ++i) vectors(i, j) += z(i, k) * x(k, 0);
    }
  }
  return vectors;
}

/// Pairs each eigenvalue with the one nearest to its conjugate, which for a real one is itself.
Dense real_vectors(const Dense& t, const Dense& vectors, Dense& parts) {
  const Index n = t.rows;
  Dense packed(n, n);
  std::vector<bool> is_taken(n);
  for (Index j = 0, next = 0; j < n; ++j) {
    if (is_taken[j]) continue;
    const auto distance = [&](Index i) { return std::abs(t(i, i) - std::conj(t(j, j))); };
    Index partner = j;
    for (Index i = j + 1; i < n; ++i) {
      if (!is_taken[i] && distance(i) < distance(partner) / 2) partner = i;
    }
    is_taken[partner] = true;
    const Scalar largest =
        *std::max_element(&vectors(0, j), &vectors(0, j) + n,
                          [](Scalar x, Scalar y) { return std::abs(x) < std::abs(y); });
    const double sign = std::copysign(1.0, t(j, j).imag());
    for (Index i = 0; i < n; ++i) {
      const Scalar value = vectors(i, j) / largest;
      packed(i, next) = value.real();
      if (partner != j) packed(i, next + 1) = sign * value.imag();
    }
    for (Index part = 0; part < (partner == j ? 1 : 2); ++part, ++next) {
      parts(next, 0) = t(j, j).real();
      parts(n + next, 0) = partner == j ? 0 : (part == 0 ? sign : -sign) * t(j, j).imag();
    }
  }
  return packed;
}

/// The rotations that make the vectors triangular take A to its real Schur form.
void make_real_schur_form(Dense& a, Dense vectors, const Dense& parts) {
  const auto transform = [&](const Givens& rotation) {
    rotation.of_rows(vectors);
    rotation.of_rows(a);
    rotation.of_columns(a);
  };
  const Index n = a.rows;
  for (Index j = 0; j < n; ++j) {
    for (Index i = j + 1; i < n; ++i) transform({j, i, vectors(j, j), vectors(i, j)});
  }
  for (Index j = 0; j < n; ++j) {
    const bool starts_pair = parts(n + j, 0).real() > 0;
    if (starts_pair) {
      // It makes the two elements on the diagonal equal.
      const double angle =
          std::atan2((a(j + 1, j + 1) - a(j, j)).real(), (a(j, j + 1) + a(j + 1, j)).real()) / 2;
      transform({j, j + 1, std::cos(angle), std::sin(angle)});
    }
    for (Index i = starts_pair ? j + 2 : j + 1; i < n; ++i) a(i, j) = 0;
  }
  for (Index j = 0; j < n; ++j) a(j, j) = parts(j, 0);
}

}  // namespace

bool general_eigenproblem(Dense& a, const SolverStep& step) {
  Dense t = a;
  Dense z = Dense::identity(a.rows, a.rows);
  if (!triangulate(t, z)) return false;
  Dense vectors = eigenvectors(t, z);
  Dense list(step.list.rows(), 1);
  if (is_complex(step.a.precision)) {
    for (Index j = 0; j < a.rows; ++j) list(j, 0) = t(j, j);
    a = t;
  } else {
    vectors = real_vectors(t, vectors, list);
    make_real_schur_form(a, vectors, list);
  }
  vectors.store(step.v);
  list.store(step.list);
  return true;
}

}  // namespace updraft::test
