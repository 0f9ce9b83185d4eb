#include "bench/lapack_workload.hpp"

#include <dlfcn.h>

#include <memory>

#include "core/foreign_call.hpp"
#include "shim/imagined.hpp"

namespace updraft::bench {
namespace {

using enum Operation;
using P = LapackParameter;
using Vector = std::vector<Scalar>;

double length_of(const Vector& x) {
  return std::sqrt(std::accumulate(
      x.begin(), x.end(), 0.0, [](double sum, Scalar value) { return sum + std::norm(value); }));
}

double distance(Vector x, const Vector& wanted) {
  std::ranges::transform(x, wanted, x.begin(), std::minus());
  return length_of(x) / length_of(wanted);
}

/// The routine whose factors this one is given.
std::optional<Operation> factorisation_before(Operation operation) {
  for (const auto& [factorisation, users] :
       std::initializer_list<std::pair<Operation, std::vector<Operation>>>{
           {getrf, {getrs, getri, gecon}},
           {potrf, {potrs, potri, pocon}},
           {sytrf, {sytrs, sytri}},
           {hetrf, {hetrs, hetri}},
           {geqrf, {orgqr, ormqr}},
           {geqrt, {gemqrt}},
           {gelqf, {orglq}}}) {
    if (std::ranges::count(users, operation) > 0) return factorisation;
  }
  return std::nullopt;
}

/// A routine with its arguments, for calling through its Fortran name.
class Invocation {
 public:
  using Arguments = std::initializer_list<std::pair<P, const void*>>;

  /// Any other argument gets `spare_bytes` of zeros. Pages that stay untouched cost nothing.
  Invocation(Routine routine, Arguments arguments, std::size_t spare_bytes)
      : function_(dlsym(RTLD_DEFAULT, (name_of(routine) + "_").c_str())) {
    require(function_ != nullptr, "finding the routine");
    words_.fill(1);
    std::size_t position = 0;
    for (const P parameter : parameters_of(routine)) {
      const auto* given = std::ranges::find(arguments, parameter, &Arguments::value_type::first);
      words_.at(position++) =
          address_of(given != arguments.end()
                         ? given->second
                         : spare_.emplace_back(std::calloc(spare_bytes, 1), std::free).get());
    }
    info_ = pointer_to<int>(words_[position - 1]);
  }

  void operator()() const {
    std::apply([&](auto... word) { call<void>(function_, word...); }, words_);
    require(*info_ == 0, "the routine");
  }

 private:
  void* function_;
  std::array<Address, 32> words_{};  ///< Those past the parameters are the lengths of strings.
  std::vector<std::unique_ptr<void, decltype(&std::free)>> spare_;
  const int* info_ = nullptr;
};

template <class T>
struct Workload {
  using Real = decltype(std::real(T{}));
  static constexpr int first_form = 1;
  static constexpr Real norm = 1;
  static constexpr Real rcond = sizeof(Real) == sizeof(double) ? 1e-11 : 1e-5;

  const Case& shape;
  const Routine routine = *shape.routine;
  const Operation operation = routine.operation;
  const int m = shape.m();
  const int n = shape.n();
  const int order = std::min(m, n);
  const int longer = std::max(m, n);
  const int sides = shape.k();
  const int block = std::min(order, 32);
  const int ample = static_cast<int>(std::min<Index>(
      8 * (Index{m} + 32) * (std::max(n, sides) + 32), std::numeric_limits<int>::max()));
  const bool takes_triangle = takes(routine, P::uplo);
  const bool is_triangular = takes(routine, P::diag);
  const bool is_symmetric = is_one_of({sytrf, sytrs, sysv, sytri});
  const bool is_hermitian = takes_triangle && !is_triangular && !is_symmetric;
  const bool is_indefinite = takes_triangle && takes(routine, P::pivots);
  const std::vector<T> matrix = make_matrix(is_one_of({potrf, potrs, posv, potri, pocon}));
  const std::vector<T> given_b =
      takes(routine, P::itype) ? make_matrix(true) : noise<T>(Index{longer} * sides);
  std::vector<T> given_a = matrix;  ///< Or its factors, if the routine takes those.
  std::vector<T> a = matrix;
  std::vector<T> b = given_b;
  std::vector<T> list = std::vector<T>(order);
  std::vector<Real> wi = std::vector<Real>(order);
  std::vector<int> pivots = std::vector<int>(n);
  std::vector<T> triangles = std::vector<T>(Index{block} * order);
  std::vector<T> left = std::vector<T>(takes(routine, P::left) ? Index{m} * order : 0);
  std::vector<T> right = std::vector<T>(takes(routine, P::right) ? Index{order} * n : 0);

  bool is_one_of(std::initializer_list<Operation> operations) const {
    return std::ranges::count(operations, operation) > 0;
  }

  std::vector<T> make_matrix(bool is_definite) const {
    std::vector<T> made = noise<T>(Index{m} * n);
    const bool is_dominant =
        is_definite || is_triangular || is_one_of({gesv, getrf, getrs, getri, gecon});
    const bool is_deficient = shape.has(":deficient");
    const double least_scale = !shape.has(":graded")          ? 1
                               : is_double(routine.precision) ? 1e-14
                                                              : 1e-6;
    for (Index j = 0; j < n; ++j) {
      const auto scale = static_cast<Real>(std::pow(least_scale, static_cast<double>(j) / n));
      for (Index i = 0; i < m; ++i) {
        T& value = made[i + j * m];
        if (i < j && takes_triangle) value = mirrored(made[j + i * m]);
        if (i == j && is_hermitian) value = std::real(value);
        if (i == j && is_dominant) value += static_cast<Real>(2 * std::sqrt(n));
        value = is_deficient && j >= n / 2 ? made[i + (j - n / 2) * m] : value * scale;
      }
    }
    return made;
  }

  /// What stands above the diagonal, opposite this.
  T mirrored(T value) const {
    return is_triangular ? T{} : is_hermitian ? narrow<T>(std::conj(Scalar(value))) : value;
  }

  /// With the elements for which `is_kept(i, j)`, or with their adjoint.
  template <class IsKept>
  static Vector times(const std::vector<T>& stored, Index rows, const Vector& x, bool by_adjoint,
                      IsKept is_kept) {
    const Index columns = std::ssize(stored) / rows;
    Vector y(by_adjoint ? columns : rows);
    for (Index j = 0; j < columns; ++j) {
      for (Index i = 0; i < rows; ++i) {
        const Scalar value = is_kept(i, j) ? Scalar(stored[i + j * rows]) : 0;
        y[by_adjoint ? j : i] += by_adjoint ? std::conj(value) * x[i] : value * x[j];
      }
    }
    return y;
  }

  static Vector times(const std::vector<T>& stored, Index rows, const Vector& x,
                      bool by_adjoint = false) {
    return times(stored, rows, x, by_adjoint, [](Index, Index) { return true; });
  }

  Vector scaled(Vector x) const {
    for (int i = 0; i < order; ++i) x[i] *= pointer_to<Real>(address_of(list.data()))[i];
    return x;
  }

  /// With the eigenvalues of a general matrix, where a real one has a block for each pair.
  Vector times_eigenvalues(const Vector& x) const {
    Vector y(n);
    for (int i = 0; i < n; ++i) {
      y[i] = Scalar(list[i]) * x[i];
      if (wi[i] != 0) y[i] += Scalar(wi[i]) * x.at(wi[i] > 0 ? i + 1 : i - 1);
    }
    return y;
  }

  static Vector head(const auto& values, int length) {
    return {values.begin(), values.begin() + length};
  }

  /// The backward error of a solution, which does not grow with the matrix's condition. That of
  /// least squares is in the normal equations.
  double error_of(const Vector& solution, const Vector& side, bool is_least_squares = false) const {
    const Vector x = noise<Scalar>(n);
    const double gain = length_of(times(matrix, m, x)) / length_of(x);
    Vector residual = times(matrix, m, solution);
    std::ranges::transform(residual, side, residual.begin(), std::minus());
    const double length =
        is_least_squares ? length_of(times(matrix, m, residual, true)) / gain : length_of(residual);
    return length / std::max(length_of(side), gain * length_of(solution));
  }

  /// It may run further routines on the results.
  double error() {
    const Vector x = noise<Scalar>(n);
    const Vector wanted = times(matrix, m, x);
    const std::vector<T>& vectors = left.empty() ? a : left;
    const auto rebuilt = [&](const Vector& y) {
      return times(vectors, m, scaled(times(vectors, m, y, true)));
    };
    const auto stretch = [](const Vector& found, const Vector& expected) {
      return std::abs(length_of(found) / length_of(expected) - 1);
    };
    const std::less_equal upper;
    const std::greater_equal lower;
    switch (operation) {
      case getrf:
      case sytrf:
      case hetrf:
        require(m == n && sides > 0, "checking factors, which takes a square and a side");
        invocation_of(operation == getrf ? getrs : operation == sytrf ? sytrs : hetrs)();
        [[fallthrough]];
      case gesv:
      case getrs:
      case posv:
      case potrs:
      case sysv:
      case sytrs:
      case hesv:
      case hetrs:
      case trtrs:
        return error_of(head(b, n), head(given_b, m));
      case gels:
      case gelsd:
      case gelss:
      case gelsy:
        return error_of(head(b, n), head(given_b, m), true);
      case getri:
      case potri:
      case sytri:
      case hetri:
      case trtri:
        for (Index j = 0; takes_triangle && j < n; ++j) {
          for (Index i = 0; i < j; ++i) a[i + j * m] = mirrored(a[j + i * m]);
        }
        return error_of(times(a, m, x), x);
      case gecon:
      case pocon:
      case trcon: {
        // The inverse stretches the image of x by no more than about its norm.
        const double reciprocal = *pointer_to<Real>(address_of(list.data()));
        return reciprocal > 0 && reciprocal < length_of(wanted) / length_of(x) ? 0 : 1;
      }
      case potrf:
        return distance(times(a, m, times(a, m, x, true, lower), false, lower), wanted);
      case geqrf:
      case geqrt:
        return stretch(times(a, m, x, false, upper), wanted);
      case geqp3: {
        Vector permuted(n);
        for (int j = 0; j < n; ++j) permuted[j] = x.at(pivots[j] - 1);
        return stretch(times(a, m, permuted, false, upper), wanted);
      }
      case gelqf:
        return stretch(times(a, m, wanted, true, lower), times(matrix, m, wanted, true));
      case orgqr:
        return distance(times(a, m, times(given_a, m, x, false, upper)), wanted);
      case orglq: {
        Vector reflected = times(a, m, x);
        reflected.resize(n);
        return distance(times(given_a, m, reflected, false, lower), wanted);
      }
      case ormqr:
      case gemqrt:
        return distance(times(matrix, m, head(b, m), true),
                        times(given_a, m, head(given_b, m), true, upper));
      case gesdd:
      case gesvd:
        return distance(times(left, m, scaled(times(right, order, x))), wanted);
      case syev:
      case syevd:
      case syevr:
      case syevx:
        return distance(rebuilt(x), wanted);
      case sygv:
      case sygvd:
      case sygvx:
        return distance(times(given_b, m, rebuilt(times(given_b, m, x))), wanted);
      case geev:
      case geevx:
        return distance(times(right, n, times_eigenvalues(x)),
                        times(matrix, m, times(right, n, x)));
      default:
        fail("knowing how to check the routine");
    }
  }

  Invocation invocation_of(Operation called) {
    const Routine sibling{called, routine.precision};
    return {sibling,
            {{P::jobz, "V"},
             {P::jobu, "S"},
             {P::jobvt, "S"},
             {P::jobvl, "N"},
             {P::jobvr, "V"},
             {P::balanc, "B"},
             {P::sense, "N"},
             {P::range, "A"},
             {P::norm, "1"},
             {P::side, "L"},
             {P::uplo, "L"},
             {P::trans, "N"},
             {P::diag, "N"},
             {P::itype, &first_form},
             {P::m, &m},
             {P::n, takes(sibling, P::side) ? &sides : &n},
             {P::k, &order},
             {P::nb, &block},
             {P::nrhs, &sides},
             {P::rcond, &rcond},
             {P::anorm, &norm},
             {P::a, a.data()},
             {P::lda, &m},
             {P::b, b.data()},
             {P::ldb, &longer},
             {P::list, list.data()},
             {P::wi, wi.data()},
             {P::pivots, pivots.data()},
             {P::left, left.data()},
             {P::ld_left, &m},
             {P::right, right.data()},
             {P::ld_right, &order},
             {P::first_extra, triangles.data()},
             {P::ld_extra, &block},
             {P::lwork, &ample},
             {P::lrwork, &ample},
             {P::liwork, &ample}},
            ample * sizeof(T)};
  }

  Measurement time() {
    if (const std::optional<Operation> factorisation = factorisation_before(operation)) {
      const Invocation factorise = invocation_of(*factorisation);
      factorise();
      given_a = a;
    }
    const std::vector<int> given_pivots = pivots;
    const auto reset = [&] {
      std::ranges::copy(given_a, a.begin());
      std::ranges::copy(given_b, b.begin());
      std::ranges::copy(given_pivots, pivots.begin());
    };
    const double seconds = median_seconds(reset, invocation_of(operation));
    const double residual = error();
    // An indefinite matrix's elements grow as it is factorised.
    const double growth = is_indefinite ? longer : std::sqrt(longer);
    require(residual < growth * (is_double(routine.precision) ? 2e-14 : 1e-5), "the residual");
    return {seconds, residual};
  }
};

}  // namespace

Measurement time_lapack(const Case& shape) {
  require(shape.routine && imagined_if_allowed(*shape.routine, shape.m(), shape.n(), shape.k()),
          "finding a call of that shape");
  return with_element_type(shape.precision,
                           [&]<class T>(T) { return Workload<T>{.shape = shape}.time(); });
}

}  // namespace updraft::bench
