#include "tests/support/lapack_case.hpp"

#include <algorithm>
#include <cstring>

#include "tests/host_devices/kernels.hpp"

namespace updraft::test {
namespace {

using enum Operation;
using Kind = SolverStep::Kind;

bool is_svd(Routine routine) { return takes(routine, LapackParameter::jobu); }
bool is_eigenproblem(Routine routine) { return takes(routine, LapackParameter::jobz); }
bool is_generalised(Routine routine) { return takes(routine, LapackParameter::itype); }

constexpr Triangle lower{Uplo::lower};
constexpr Triangle upper{Uplo::upper};

Dense operator*(const Dense& a, const Dense& b) {
  Dense product(a.rows, b.columns);
  for (Index j = 0; j < b.columns; ++j) {
    for (Index p = 0; p < a.columns; ++p) {
      for (Index i = 0; i < a.rows; ++i) product(i, j) += a(i, p) * b(p, j);
    }
  }
  return product;
}

Dense as_read(const Dense& a, Transpose transpose) {
  if (transpose == Transpose::none) return a;
  return Dense::from(a.columns, a.rows, [&](Index i, Index j) {
    return transpose == Transpose::plain ? a(j, i) : std::conj(a(j, i));
  });
}

Dense adjoint(const Dense& a) { return as_read(a, Transpose::conjugate); }

Dense corner(const Dense& a, Index rows, Index columns) {
  return Dense::from(rows, columns, [&](Index i, Index j) { return a(i, j); });
}

Dense diagonal(const Dense& list) {
  return Dense::from(list.rows, list.rows,
                     [&](Index i, Index j) { return i == j ? list(i, 0) : 0; });
}

Dense hermitian(const Dense& a, Uplo uplo) {
  return Dense::from(a.rows, a.rows, [&](Index i, Index j) {
    return (i >= j) == (uplo == Uplo::lower) ? a(i, j) : std::conj(a(j, i));
  });
}

double distance(const Dense& a, const Dense& b, double scale) {
  return Dense::from(a.rows, a.columns, [&](Index i, Index j) { return a(i, j) - b(i, j); })
             .norm() /
         std::max(scale, std::numeric_limits<double>::min());
}

double distance(const Dense& a, const Dense& b) { return distance(a, b, b.norm()); }

double from_orthonormal(const Dense& q) {
  return distance(adjoint(q) * q, Dense::identity(q.columns, q.columns));
}

Dense product_of_lu(const Dense& factors, const Index* pivots) {
  const Index order = std::min(factors.rows, factors.columns);
  Dense l = corner(factors, factors.rows, order).within(lower);
  for (Index i = 0; i < order; ++i) l(i, i) = 1;
  Dense product = l * corner(factors, order, factors.columns).within(upper);
  for (Index i = order - 1; i >= 0; --i) {
    for (Index j = 0; j < product.columns; ++j) std::swap(product(i, j), product(pivots[i] - 1, j));
  }
  return product;
}

Dense product_of_root(const View& stored, Uplo uplo) {
  const Dense root = Dense(stored).within({uplo});
  return uplo == Uplo::lower ? root * adjoint(root) : adjoint(root) * root;
}

/// The reflectors, by their definition, times `b`.
Dense reflected(const Dense& a, const Dense& factors, Dense b) {
  for (Index k = factors.rows - 1; k >= 0; --k) {
    const Dense v = Dense::from(a.rows, 1, [&](Index i, Index) {
      return i < k ? 0 : i == k ? 1 : a(i, k);
    });
    const Dense change = v * (adjoint(v) * b);
    for (std::size_t i = 0; i < b.values.size(); ++i)
      b.values[i] -= factors(k, 0) * change.values[i];
  }
  return b;
}

View view_of(Dense& matrix) {
  return View::matrix(address_of(matrix.values.data()), Precision::z, matrix.rows, matrix.columns,
                      matrix.rows);
}

/// By the host devices' own solver, in double precision.
Dense values_of(Kind kind, Dense a) {
  if (a.rows < a.columns) a = adjoint(a);
  Dense values(a.columns, 1);
  Dense u = a;
  Dense v(a.columns, a.columns);
  run_on_host(SolverStep{kind, view_of(a), view_of(values), view_of(u), view_of(v)});
  return values;
}

Dense root_of(Dense definite) {
  run_on_host(SolverStep{Kind::cholesky, view_of(definite)});
  return definite.within(lower);
}

Dense divided(Dense root, Dense x) {
  run_on_host(Triangular{.solves = true, .a = {view_of(root)}, .b = view_of(x)});
  return x;
}

/// A Hermitian matrix with the eigenvalues of a generalised problem.
Dense reduced(const Dense& a, const Dense& b, int form) {
  const Dense root = root_of(b);
  return form == 1 ? divided(root, adjoint(divided(root, a))) : adjoint(root) * a * root;
}

std::vector<double> eigen_residuals(const Lapack& call, const Dense& a, const Dense& b) {
  const bool has_b = is_generalised(call.routine);
  const Dense values(call.list);
  const Dense all = values_of(Kind::eigenvectors, has_b ? reduced(a, b, call.form) : a);
  const Dense wanted =
      Dense::from(values.rows, 1, [&](Index i, Index) { return all(call.counted.begin + i, 0); });
  std::vector residuals{distance(values, wanted, all.norm())};
  if (has_b) residuals.push_back(distance(product_of_root(call.b, call.uplo), b));
  if (!call.finds_vectors()) return residuals;
  const Dense x(call.left);
  const Dense metric = has_b ? b : Dense::identity(a.rows, a.rows);
  const Dense one_side = (call.form == 1 ? a : call.form == 2 ? a * b : b * a) * x;
  const Dense other_side = (call.form == 1 ? metric * x : x) * diagonal(values);
  residuals.push_back(distance(one_side, other_side, a.norm() * metric.norm() * x.norm()));
  // In the third form it is the inverse of B in which the vectors are orthonormal.
  const Dense root = root_of(metric);
  residuals.push_back(from_orthonormal(call.form == 3 ? divided(root, x) : adjoint(root) * x));
  return residuals;
}

std::vector<double> svd_residuals(const Lapack& call, const Dense& a) {
  const Dense values(call.list);
  const Dense sigma = diagonal(values);
  std::vector residuals{distance(values, values_of(Kind::polar_svd, a))};
  const auto thin = [&](const Dense& vectors, const Dense& gram) {
    Dense part = corner(vectors, vectors.rows, call.order());
    residuals.insert(residuals.end(), {from_orthonormal(vectors),
                                       distance(gram * part, part * sigma * sigma, gram.norm())});
    return part;
  };
  const Dense u = call.left.elements() > 0 ? thin(Dense(call.left), a * adjoint(a)) : Dense(0, 0);
  const Dense v =
      call.right.elements() > 0 ? thin(adjoint(Dense(call.right)), adjoint(a) * a) : Dense(0, 0);
  if (u.rows > 0 && v.rows > 0) residuals.push_back(distance(u * sigma * adjoint(v), a));
  return residuals;
}

void copy_part(const Array& from, Array& to, const View& view, const Triangle& part) {
  const Index size = element_bytes(view.precision);
  for (Index j = 0; j < view.columns(); ++j) {
    const Range rows = part.rows_in({j, 1}, view.rows());
    const Address offset = view.block(rows, {j, 1}).address - view.address;
    std::memcpy(pointer_to(to.address() + offset), pointer_to(from.address() + offset),
                rows.count * size);
  }
}

bool have_same_bits(const Array& a, const Array& b) {
  return std::memcmp(pointer_to(a.address()), pointer_to(b.address()), a.bytes()) == 0;
}

}  // namespace

bool is_given_factors(Routine routine) {
  return std::ranges::count(std::array{getrs, getri, potrs, potri, trtrs}, routine.operation) > 0;
}

LapackCase::LapackCase(Random& random, Routine routine, Index m, Index n) : arguments{routine} {
  const Operation operation = routine.operation;
  const bool is_oblong = takes(routine, LapackParameter::m);
  arguments.m = !is_oblong ? n : operation == orgqr ? std::max(m, n) : m;
  arguments.n = n;
  choose_jobs(random);
  const Index most = std::max({arguments.m, n, arguments.nrhs});
  for (MatrixArgument* matrix : {&arguments.a, &arguments.b, &arguments.left, &arguments.right})
    matrix->ld = most + random.between(0, 2);
  arrays_.fill(Array(routine.precision, (most + 2) * most + guard_elements));
  arrays_[list] = Array(Precision::z, most + guard_elements);
  fill(random);
  before_ = arrays_;
}

void LapackCase::choose_jobs(Random& random) {
  arguments.uplo = random.pick({'U', 'L'});
  arguments.trans = random.pick({'N', 'T', 'C'});
  arguments.diag = random.pick({'N', 'U'});
  arguments.k = random.between(1, arguments.n);
  arguments.nrhs = random.between(1, 5);
  arguments.jobz = random.pick({'N', 'V', 'V'});
  arguments.jobu = random.pick({'A', 'S', 'O', 'N'});
  arguments.jobvt = random.pick({'A', 'S', arguments.jobu == 'O' ? 'S' : 'O', 'N'});
  arguments.itype = random.between(1, 3);
  if (takes(arguments.routine, LapackParameter::range) && random.coin()) {
    arguments.range = 'I';
    arguments.il = random.between(1, arguments.n);
    arguments.iu = random.between(arguments.il, arguments.n);
  }
}

void LapackCase::fill(Random& random) {
  const Lapack given = call();
  const auto any = [&](const View& like, bool is_definite) {
    Dense made = Dense::from(like.rows(), like.columns(),
                             [&](Index, Index) { return random.value(like.precision); });
    const Index order = std::min(made.rows, made.columns);
    // A heavy entry in each row and column, which is off the diagonal unless that must have it.
    for (Index i = 0; i < order; ++i)
      made(i, is_definite ? i : (i + 1) % order) =
          static_cast<double>(6 * std::max(made.rows, made.columns));
    for (Index i = 0; given.uplo != Uplo::both && like.rows() == like.columns() && i < order; ++i)
      made(i, i) = made(i, i).real();
    return made;
  };
  const bool is_hermitian = given.uplo != Uplo::both;
  matrix_ = any(given.a, is_hermitian && !is_eigenproblem(given.routine));
  if (is_hermitian) matrix_ = hermitian(matrix_, given.uplo);
  if (given.b.elements() > 0) second_ = any(given.b, true);
  if (is_generalised(given.routine)) second_ = hermitian(second_, given.uplo);
  second_.store(given.b, {given.solves ? Uplo::both : given.uplo});

  if (given.routine.operation == trtrs) {
    matrix_ = matrix_.within({given.uplo});
    for (Index j = 0; given.unit && j < matrix_.columns; ++j) {
      for (Index i = 0; i < matrix_.rows; ++i) matrix_(i, j) = i == j ? 1 : matrix_(i, j) / 1024.0;
    }
    return matrix_.store(given.a, stored_part());
  }

  // Factors are made in another array, since only their own part may be a number.
  Array scratch = arrays_[a];
  const View factors = given.a.packed_at(scratch.address());
  matrix_.store(factors);
  if (is_given_factors(given.routine))
    run_on_host(SolverStep{is_hermitian ? Kind::cholesky : Kind::lu, factors, given.pivots});
  if (given.routine.operation == orgqr) {
    run_on_host(SolverStep{Kind::qr, factors.slice(1, {0, given.list.rows()}), given.list});
    matrix_ = reflected(Dense(factors), Dense(given.list),
                        Dense::identity(matrix_.rows, matrix_.columns));
    return Dense(factors.slice(1, {0, given.list.rows()})).store(given.a, stored_part());
  }
  (given.uplo == Uplo::upper ? adjoint(Dense(factors)) : Dense(factors))
      .store(given.a, stored_part());
}

Triangle LapackCase::stored_part() const {
  const Lapack given = call();
  const Uplo uplo = given.routine.operation == orgqr ? Uplo::lower : given.uplo;
  const bool lacks_diagonal = given.unit || given.routine.operation == orgqr;
  return {uplo, false, !lacks_diagonal ? 0 : uplo == Uplo::lower ? 1 : -1};
}

Dense LapackCase::rounded(const Dense& matrix) const {
  return with_element_type(arguments.routine.precision, [&]<class T>(T) {
    return Dense::from(matrix.rows, matrix.columns,
                       [&](Index i, Index j) { return Scalar(narrow<T>(matrix(i, j))); });
  });
}

Lapack LapackCase::call() const {
  LapackArguments placed = arguments;
  placed.a.address = arrays_[a].address();
  placed.b.address = arrays_[b].address();
  placed.list = placed.pivots = arrays_[list].address();
  placed.left.address = arrays_[left].address();
  placed.right.address = arrays_[right].address();
  return std::get<Lapack>(describe(placed));
}

std::vector<double> LapackCase::residuals() const {
  const Lapack done = call();
  if (is_svd(done.routine)) return svd_residuals(done, matrix_);
  if (is_eigenproblem(done.routine)) return eigen_residuals(done, matrix_, second_);
  const Dense result(done.a);
  if (done.routine.operation == orgqr) return {distance(result, matrix_)};
  if (done.routine.operation == geqrf)
    return {distance(reflected(result, Dense(done.list), result.within(upper)), matrix_)};
  std::vector<double> residuals;
  if (done.solves)
    residuals.push_back(distance(as_read(matrix_, done.transpose) * Dense(done.b), second_));
  if (!is_given_factors(done.routine)) {
    residuals.push_back(distance(done.pivoting != Pivoting::none
                                     ? product_of_lu(result, pointer_to<Index>(done.pivots.address))
                                     : product_of_root(done.a, done.uplo),
                                 matrix_));
  } else if (!done.solves) {
    residuals.push_back(distance(
        (done.routine.operation == getri ? result : hermitian(result, done.uplo)) * matrix_,
        Dense::identity(result.rows, result.rows)));
  }
  return residuals;
}

bool LapackCase::wrote_only_outputs() const {
  const Lapack done = call();
  std::array<Array, slots> expected = before_;
  const auto allow = [&](const View& view, Uplo uplo) {
    for (int slot = 0; slot < slots; ++slot) {
      if (view.address == arrays_[slot].address())
        copy_part(arrays_[slot], expected[slot], view, {uplo});
    }
  };
  if (done.overwrites_a && !done.finds_vectors()) allow(done.a, done.uplo);
  if (!is_given_factors(done.routine) && done.routine.operation != orgqr)
    allow(done.pivots.elements() > 0 ? done.pivots : done.list, Uplo::both);
  allow(done.b, done.solves ? Uplo::both : done.uplo);
  for (const View& vectors : {done.left, done.right}) allow(vectors, Uplo::both);
  return std::ranges::equal(expected, arrays_, have_same_bits);
}

double LapackCase::error() const {
  double worst = wrote_only_outputs() ? 0 : INFINITY;
  for (const double residual : residuals())
    worst = residual > worst || std::isnan(residual) ? residual : worst;
  const double epsilon = is_double(arguments.routine.precision) ? 0x1p-52 : 0x1p-23;
  return worst / (epsilon * static_cast<double>(std::max(arguments.m, arguments.n)));
}

bool LapackCase::is_intact(bool and_outputs) const {
  if (and_outputs) return std::ranges::equal(before_, arrays_, have_same_bits);
  const Lapack given = call();
  Array expected = arrays_[a];
  const Index columns = given.routine.operation == orgqr ? given.list.rows() : given.a.columns();
  copy_part(before_[a], expected, given.a.slice(1, {0, columns}), stored_part());
  const bool reads_list = is_given_factors(given.routine) || given.routine.operation == orgqr;
  return have_same_bits(expected, arrays_[a]) && have_same_bits(before_[b], arrays_[b]) &&
         (!reads_list || have_same_bits(before_[list], arrays_[list]));
}

}  // namespace updraft::test
