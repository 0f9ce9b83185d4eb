#pragma once

// Real and complex arithmetic for kernels. Complex numbers have the alignment of their parts, as
// the program's own may.

#include <cmath>

#include "core/triangle.hpp"

#ifdef __CUDACC__
#define UPDRAFT_IN_KERNEL __device__
#define UPDRAFT_UNROLLED _Pragma("unroll 8")
#else
#define UPDRAFT_IN_KERNEL
#define UPDRAFT_UNROLLED
#endif

namespace updraft {

template <class Real>
struct Complex {
  Real real;
  Real imag;
};

template <class Real>
Real for_kernel(Real value) {
  return value;
}

template <class Real>
Complex<Real> for_kernel(std::complex<Real> value) {
  return {value.real(), value.imag()};
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> operator+(Complex<Real> x, Complex<Real> y) {
  return {x.real + y.real, x.imag + y.imag};
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> operator-(Complex<Real> x) {
  return {-x.real, -x.imag};
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> operator-(Complex<Real> x, Complex<Real> y) {
  return x + -y;
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> operator*(Complex<Real> x, Complex<Real> y) {
  return {x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> operator*(Real factor, Complex<Real> x) {
  return {factor * x.real, factor * x.imag};
}

/// sum + x y.
template <class Real>
UPDRAFT_IN_KERNEL Real multiply_add(Real x, Real y, Real sum) {
  return sum + x * y;
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> multiply_add(Complex<Real> x, Complex<Real> y, Complex<Real> sum) {
  return {sum.real + x.real * y.real - x.imag * y.imag,
          sum.imag + x.real * y.imag + x.imag * y.real};
}

/// A real factor scales each part alone, so that neither spoils the other.
template <class Real>
UPDRAFT_IN_KERNEL Real scaled(Real factor, Real value) {
  return factor * value;
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> scaled(Complex<Real> factor, Complex<Real> value) {
  if (factor.imag == 0) return {factor.real * value.real, factor.real * value.imag};
  return multiply_add(factor, value, Complex<Real>{});
}

template <class Real>
UPDRAFT_IN_KERNEL Real conjugate(Real value) {
  return value;
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> conjugate(Complex<Real> value) {
  return {value.real, -value.imag};
}

template <class Real>
UPDRAFT_IN_KERNEL Real real_part(Real value) {
  return value;
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> real_part(Complex<Real> value) {
  return {value.real, 0};
}

template <class T>
struct PartsOf {
  using Real = T;
  using Wide = double;
};

template <class Part>
struct PartsOf<Complex<Part>> {
  using Real = Part;
  using Wide = Complex<double>;
};

template <class T>
using RealPartOf = typename PartsOf<T>::Real;

/// The same kind of number in double precision.
template <class T>
using Wide = typename PartsOf<T>::Wide;

template <class T>
constexpr bool has_two_parts = !std::is_same_v<T, RealPartOf<T>>;

template <class Real>
UPDRAFT_IN_KERNEL double wide(Real value) {
  return value;
}

template <class Real>
UPDRAFT_IN_KERNEL Complex<double> wide(Complex<Real> value) {
  return {value.real, value.imag};
}

template <class T>
UPDRAFT_IN_KERNEL Complex<double> as_complex(T value) {
  if constexpr (has_two_parts<T>) {
    return wide(value);
  } else {
    return {value, 0};
  }
}

/// Of the magnitude.
template <class T>
UPDRAFT_IN_KERNEL double square_of(T value) {
  const Complex<double> x = as_complex(value);
  return has_two_parts<T> ? x.real * x.real + x.imag * x.imag : x.real * x.real;
}

/// The magnitudes of the two parts together, by which LAPACK chooses pivots.
template <class T>
UPDRAFT_IN_KERNEL double sum_of_parts(T value) {
  const Complex<double> x = as_complex(value);
  return std::fabs(x.real) + std::fabs(x.imag);
}

template <class T>
UPDRAFT_IN_KERNEL double magnitude(T value) {
  const Complex<double> x = as_complex(value);
  return has_two_parts<T> ? std::hypot(x.real, x.imag) : std::fabs(x.real);
}

template <class Real>
UPDRAFT_IN_KERNEL void assign(Real& target, double value) {
  target = static_cast<Real>(value);
}

template <class Real>
UPDRAFT_IN_KERNEL void assign(Complex<Real>& target, Complex<double> value) {
  target = {static_cast<Real>(value.real), static_cast<Real>(value.imag)};
}

template <class T>
struct KernelMatrix {
  explicit KernelMatrix(const View& view)
      : data(pointer_to<T>(view.address)),
        ld(view.ld()),
        rows(view.rows()),
        columns(view.columns()) {}

  UPDRAFT_IN_KERNEL T& operator()(Index row, Index column = 0) const {
    return data[row + column * ld];
  }
  UPDRAFT_IN_KERNEL Wide<T> at(Index row, Index column = 0) const {
    return wide((*this)(row, column));
  }
  UPDRAFT_IN_KERNEL void set(Index row, Index column, Wide<T> value) const {
    assign((*this)(row, column), value);
  }

  T* data;
  Index ld;
  Index rows;
  Index columns;
};

UPDRAFT_IN_KERNEL inline bool is_within(const Triangle& part, Index row, Index column) {
  const Index below = row - column - part.diagonal;
  return (part.uplo != Uplo::lower || below >= 0) && (part.uplo != Uplo::upper || below <= 0);
}

template <class Real>
UPDRAFT_IN_KERNEL Real reciprocal(Real value) {
  return 1 / value;
}

/// Divides by the larger part first, since the squares could overflow.
template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> reciprocal(Complex<Real> value) {
  const bool mostly_real = std::fabs(value.real) >= std::fabs(value.imag);
  const Real larger = mostly_real ? value.real : value.imag;
  const Real ratio = (mostly_real ? value.imag : value.real) / larger;
  const Real scale = 1 / (larger * (1 + ratio * ratio));
  return {mostly_real ? scale : ratio * scale, mostly_real ? -ratio * scale : -scale};
}

}  // namespace updraft
