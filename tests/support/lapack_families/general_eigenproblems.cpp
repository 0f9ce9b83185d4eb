// The eigenproblem of a general matrix. Where the call says how it balanced A, residuals are those
// of the balanced matrix, so that they mean something for a graded one.

#include <numeric>

#include "tests/support/lapack_family.hpp"

namespace updraft::test {
namespace {

/// B = D^-1 P^T A P D
struct Balanced {
  explicit Balanced(const Dense& a)
      : matrix(a),
        origins(a.rows),
        scales(Dense::from(a.rows, 1, [](Index, Index) { return 1; })),
        active{0, a.rows} {
    std::iota(origins.begin(), origins.end(), 0);
  }

  Dense matrix;
  std::vector<Index> origins;
  Dense scales;
  Range active;
};

LapackInput make(Random& random, const Lapack& /*call*/, LapackArguments& given) {
  return {regular_matrix(random, given.routine.precision, given.n, given.n)};
}

/// As ILO, IHI and SCALE describe it: the interchanges run from n down, and then from 1 up.
Balanced as_reported(Inspection& in) {
  const Dense& a = in.input.a;
  const Index n = a.rows;
  Balanced b(a);
  const std::vector<Index> bounds = in.integers(in.call.counts);
  const Dense scale = in.output(in.call.extras[0]);
  if (!in.require("ILO and IHI", 1 <= bounds[0] && bounds[0] <= bounds[1] && bounds[1] <= n))
    return b;
  b.active = {bounds[0] - 1, bounds[1] - bounds[0] + 1};
  const auto interchange = [&](Index i) {
    const double other = scale(i, 0).real();
    if (in.require("interchanges", other >= 1 && other <= static_cast<double>(n)))
      std::swap(b.origins[i], b.origins[static_cast<Index>(other) - 1]);
  };
  for (Index i = n - 1; i >= b.active.end(); --i) interchange(i);
  for (Index i = 0; i < b.active.begin; ++i) interchange(i);
  for (Index i = b.active.begin; i < b.active.end(); ++i) {
    b.scales(i, 0) = scale(i, 0);
    int exponent = 0;
    in.require("powers of two", std::frexp(scale(i, 0).real(), &exponent) == 0.5);
  }
  b.matrix = Dense::from(n, n, [&](Index i, Index j) {
    return a(b.origins[i], b.origins[j]) * (b.scales(j, 0).real() / b.scales(i, 0).real());
  });
  return b;
}

/// B is triangular outside its active part, in which gebal would find nothing more to do.
void inspect_balance(Inspection& in, const Balanced& b) {
  const Dense across = transposed(b.matrix);
  double one_norm = 0;
  for (Index j = 0; j < across.rows; ++j) {
    const Index first_zero = j < b.active.begin ? j + 1 : std::max(j + 1, b.active.end());
    in.require("isolated eigenvalues", b.matrix.length(j, first_zero) == 0);
    double sum = 0;
    for (Index i = 0; i < across.rows; ++i) sum += std::abs(b.matrix(i, j));
    one_norm = std::max(one_norm, sum);
  }
  in.measure("ABNRM", distance(in.output(in.call.extras[1]), one_norm * Dense::identity(1, 1)));
  for (Index i = b.active.begin; b.active.count > 1 && i < b.active.end(); ++i) {
    const double diagonal = std::abs(across(i, i));
    const auto beside = [&](const Dense& matrix) {
      Dense line = block_of(matrix, b.active, {i, 1});
      line(i - b.active.begin, 0) = 0;
      in.require("nothing left to isolate", line.norm() > 0);
      return std::hypot(diagonal, line.norm());
    };
    const double column = beside(b.matrix);
    const double row = beside(across);
    const double factor = std::exp2(std::round(std::log2(row / column) / 2));
    in.require("balanced", column * factor + row / factor > 0.9499 * (column + row));
  }
}

/// A real matrix has them in two lists, with each conjugate pair together and its upper one first.
Dense values_of(Inspection& in) {
  Dense values = in.output(in.call.list);
  if (is_complex(in.call.routine.precision)) return values;
  const Dense imaginary = in.output(in.call.extras[2]);
  for (Index j = 0; j < values.rows; ++j) values(j, 0).imag(imaginary(j, 0).real());
  for (Index j = 0; j < values.rows; ++j) {
    const Scalar first = values(j, 0);
    if (first.imag() == 0) continue;
    if (!in.require("pairs",
                    first.imag() > 0 && ++j < values.rows && values(j, 0) == std::conj(first)))
      return {values.rows, 1};
  }
  return values;
}

/// The sums of the values and of their squares show that none is missing.
void inspect_values(Inspection& in, const Dense& b, const Dense& values) {
  Scalar excess = 0;
  Scalar excess_of_squares = 0;
  for (Index j = 0; j < b.rows; ++j) {
    excess += values(j, 0) - b(j, j);
    excess_of_squares += values(j, 0) * values(j, 0);
    for (Index i = 0; i < b.rows; ++i) excess_of_squares -= b(i, j) * b(j, i);
  }
  const double norm = std::max(b.norm(), 0x1p-500);
  in.measure("trace", std::abs(excess) / norm);
  in.measure("trace of the square", std::abs(excess_of_squares) / (norm * norm));
  constexpr Index most_affordable = 16;
  for (Index j = 0; b.rows <= most_affordable && j < b.rows; ++j) {
    const Dense shifted = b - values(j, 0) * Dense::identity(b.rows, b.rows);
    in.measure("values", std::abs(singular_values(shifted)(b.rows - 1, 0)) / norm);
  }
}

void inspect_normalisation(Inspection& in, const Dense& vectors) {
  for (Index j = 0; j < vectors.columns; ++j) {
    double largest = 0;
    double largest_real = 0;
    for (Index i = 0; i < vectors.rows; ++i) {
      largest = std::max(largest, std::abs(vectors(i, j)));
      if (vectors(i, j).imag() == 0) largest_real = std::max(largest_real, std::abs(vectors(i, j)));
    }
    in.measure("length of one", std::abs(vectors.length(j) - 1));
    in.measure("largest element real", largest - largest_real);
  }
}

void inspect_vectors(Inspection& in, const Balanced& b, const Dense& values, bool are_left) {
  const Dense stored = in.output(are_left ? in.call.left : in.call.right);
  const Index n = stored.rows;
  const Dense vectors = Dense::from(n, n, [&](Index i, Index j) {
    const double imaginary = values(j, 0).imag();
    if (is_complex(in.call.routine.precision) || imaginary == 0) return stored(i, j);
    return imaginary > 0 ? Scalar(stored(i, j).real(), stored(i, j + 1).real())
                         : Scalar(stored(i, j - 1).real(), -stored(i, j).real());
  });
  inspect_normalisation(in, vectors);
  // A left vector's conjugate is a right one of the transpose.
  const Dense of_b = Dense::from(n, n, [&](Index i, Index j) {
    const Scalar element = vectors(b.origins[i], j);
    return are_left ? std::conj(element) * b.scales(i, 0).real() : element / b.scales(i, 0).real();
  });
  const Dense x = weighted(Dense::from(n, 1, [&](Index j, Index) { return 1 / of_b.length(j); }),
                           trial_vectors(n));
  in.measure(are_left ? "left vectors" : "right vectors",
             distance(as_read(b.matrix, are_left ? 'T' : 'N') * (of_b * x),
                      of_b * weighted(values, x), b.matrix.norm() * trial_vectors(n).length(0)));
}

void inspect_schur_form(Inspection& in, const Dense& b, const Dense& values) {
  const Dense t = in.output(in.call.a);
  const double norm = std::max(b.norm(), 0x1p-500);
  for (Index j = 0; j < t.rows; ++j) {
    Scalar value = t(j, j);
    const double imaginary = is_complex(in.call.routine.precision) ? 0 : values(j, 0).imag();
    const Index other = imaginary > 0 ? j + 1 : j - 1;
    if (imaginary != 0)
      value.imag(std::copysign(std::sqrt(-(t(j, other) * t(other, j)).real()), imaginary));
    in.measure("Schur form's blocks", std::abs(value - values(j, 0)) / norm);
    in.require("Schur form's shape", t.length(j, imaginary > 0 ? j + 2 : j + 1) == 0);
  }
  // A unitary similarity keeps the singular values, after any shift too.
  const Dense shift =
      norm / std::sqrt(static_cast<double>(t.rows)) * Dense::identity(t.rows, t.rows);
  constexpr Index most_affordable = 300;
  in.measure("Schur form", t.rows > most_affordable
                               ? std::abs(t.norm() - b.norm()) / norm
                               : distance(singular_values(t - shift), singular_values(b - shift)));
}

void inspect(Inspection& in) {
  const LapackArguments& given = in.arguments;
  const bool is_expert = given.routine.operation == Operation::geevx;
  const Balanced b = is_expert ? as_reported(in) : Balanced(in.input.a);
  const Dense values = values_of(in);
  inspect_values(in, b.matrix, values);
  if (given.jobvl == 'V') inspect_vectors(in, b, values, true);
  if (given.jobvr == 'V') inspect_vectors(in, b, values, false);
  if (!is_expert) return;
  inspect_balance(in, b);
  if (given.jobvl == 'V' || given.jobvr == 'V') inspect_schur_form(in, b.matrix, values);
}

}  // namespace

const LapackFamily general_eigenproblems{make, inspect};

}  // namespace updraft::test
