#pragma once

// The arithmetic of `Preprocess` and `Postprocess`, an entry at a time, for kernels and host
// devices alike. Each method only permutes entries and rotates them by twiddle factors, so it is as
// accurate as its FFT.
//
// Type 1     The real FFT of the whole symmetric period. Cooley, Lewis and Welch's FFT of half that
//            length would lose accuracy as the square root of n.
// Types 2, 3 A real FFT of length n, forward or backward, over the even entries and then the odd
//            ones in reverse. Makhoul, IEEE Trans. ASSP 28(1), 1980.
// Type 4     For even n, a complex FFT of length n/2: Duhamel, Mahieux and Petit, ICASSP 1991. For
//            odd n, a real FFT of length n over every fourth entry of the symmetric period: Chan
//            and Ho, IEE Proceedings F 137(6), 1990.
//
// A sine transform of type 2, 3 or 4 is the cosine transform with the signs alternating on one side
// and the order reversed on the other. Wang, IEEE Trans. ASSP 30(5), 1982, and Chan and Ho.
//
// An orthogonal transform multiplies each input that lies on a centre of symmetry by the square
// root of 2, and divides each such output by it.

#include <cmath>
#include <numbers>

#include "core/number.hpp"
#include "core/r2r.hpp"

namespace updraft {

/// exp(i pi numerator / denominator), for an angle of a few radians at most.
template <class Real>
UPDRAFT_IN_KERNEL Complex<Real> phase(Index numerator, Index denominator) {
  const Real half_turns = static_cast<Real>(numerator) / static_cast<Real>(denominator);
#ifdef __CUDA_ARCH__
  Complex<Real> factor{};
  if constexpr (std::is_same_v<Real, float>) {
    sincospif(half_turns, &factor.imag, &factor.real);
  } else {
    sincospi(half_turns, &factor.imag, &factor.real);
  }
  return factor;
#else
  const double angle = std::numbers::pi * half_turns;
  return {static_cast<Real>(std::cos(angle)), static_cast<Real>(std::sin(angle))};
#endif
}

/// One column, whose entries are real or complex as the method has it.
template <class Real>
struct R2rColumn {
  Real* reals;

  UPDRAFT_IN_KERNEL Real& operator[](Index index) const { return reals[index]; }
  UPDRAFT_IN_KERNEL Complex<Real>& complex(Index index) const {
    return reinterpret_cast<Complex<Real>*>(reals)[index];
  }
};

/// The entries of an op's output, each of which the method computes from one column of the input.
template <class Real, class Method>
struct R2rEntries {
  R2rEntries(const Method& method, const View& input, const View& output)
      : method(method),
        from(pointer_to<Real>(input.address)),
        to(pointer_to<Real>(output.address)),
        from_reals(input.rows() * (is_complex(input.precision) ? 2 : 1)),
        to_reals(output.rows() * (is_complex(output.precision) ? 2 : 1)),
        rows(output.rows()),
        count(output.elements()) {}

  UPDRAFT_IN_KERNEL void write(Index index) const {
    const Index column = index / rows;
    method.run({from + column * from_reals}, {to + column * to_reals}, index - column * rows);
  }

  Method method;
  Real* from;
  Real* to;
  Index from_reals;
  Index to_reals;
  Index rows;
  Index count;
};

template <class Real>
struct Preprocessor {
  using Column = R2rColumn<Real>;

  UPDRAFT_IN_KERNEL void run(Column x, Column v, Index j) const {
    if (kind.type == R2rKind::to_halfcomplex) {
      v[j] = x[j];
    } else if (kind.type == R2rKind::from_halfcomplex) {
      v.complex(j) = {x[j == 0 ? 0 : 2 * j - 1], j == 0 || 2 * j == n ? 0 : x[2 * j]};
    } else if (kind.type == 1) {
      v[j] = kind.is_sine ? odd_extension(x, j)
                          : weight(j == 0 || j == n - 1) * x[j < n ? j : 2 * (n - 1) - j];
    } else if (kind.type == 2) {
      v[j] = cosine_input(x, 2 * j < n ? 2 * j : 2 * (n - j) - 1);
    } else if (kind.type == 3) {
      const Complex<Real> pair{weight(j == 0) * cosine_input(x, j),
                               j == 0 ? 0 : -cosine_input(x, n - j)};
      v.complex(j) = phase<Real>(j, 2 * n) * pair;
    } else if (n % 2 == 0) {
      const Complex<Real> pair{cosine_input(x, 2 * j), cosine_input(x, n - 1 - 2 * j)};
      v.complex(j) = phase<Real>(-(4 * j + 1), 4 * n) * pair;
    } else {
      v[j] = type_4_extension(x, n / 2 + 4 * j);
    }
  }

  UPDRAFT_IN_KERNEL Real weight(bool is_centre) const {
    return kind.is_orthogonal && is_centre ? std::numbers::sqrt2_v<Real> : 1;
  }

  UPDRAFT_IN_KERNEL Real cosine_input(Column x, Index j) const {
    if (!kind.is_sine) return x[j];
    if (kind.type == 2) return j % 2 == 0 ? x[j] : -x[j];
    return x[n - 1 - j];
  }

  UPDRAFT_IN_KERNEL Real odd_extension(Column x, Index j) const {
    if (j == 0 || j == n + 1) return 0;
    return j <= n ? x[j - 1] : -x[2 * n + 1 - j];
  }

  /// It is even about -1/2 and odd about n - 1/2, so its period is 4 n.
  UPDRAFT_IN_KERNEL Real type_4_extension(Column x, Index j) const {
    if (j >= 4 * n) j -= 4 * n;
    if (j >= 2 * n) j = 4 * n - 1 - j;
    return j < n ? cosine_input(x, j) : -cosine_input(x, 2 * n - 1 - j);
  }

  R2rKind kind;
  Index n;
};

template <class Real>
struct Postprocessor {
  using Column = R2rColumn<Real>;

  UPDRAFT_IN_KERNEL void run(Column v, Column y, Index k) const { y[k] = scale * output(v, k); }

  UPDRAFT_IN_KERNEL Real output(Column v, Index k) const {
    if (kind.type == R2rKind::to_halfcomplex) return v[k == 0 ? 0 : k + 1];
    if (kind.type == R2rKind::from_halfcomplex) return v[k];
    if (kind.type == 1)
      return kind.is_sine ? -v.complex(k + 1).imag
                          : weight(k == 0 || k == n - 1) * v.complex(k).real;
    const Real value = cosine_output(v, kind.is_sine && kind.type == 2 ? n - 1 - k : k);
    return kind.is_sine && kind.type != 2 && k % 2 != 0 ? -value : value;
  }

  UPDRAFT_IN_KERNEL Real weight(bool is_centre) const {
    return kind.is_orthogonal && is_centre ? std::numbers::sqrt2_v<Real> / 2 : 1;
  }

  UPDRAFT_IN_KERNEL Real cosine_output(Column v, Index k) const {
    const bool is_even = k % 2 == 0;
    if (kind.type == 2) return 2 * weight(k == 0) * (phase<Real>(-k, 2 * n) * frequency(v, k)).real;
    if (kind.type == 3) return v[is_even ? k / 2 : n - 1 - k / 2];
    if (n % 2 != 0) {
      const Index odd = 2 * k + 1;
      return 2 * (phase<Real>(-(odd % 8), 4) * frequency(v, odd < n ? odd : odd - n)).real;
    }
    const Index index = (is_even ? k : n - 1 - k) / 2;
    const Complex<Real> pair = phase<Real>(-index, n) * v.complex(index);
    return is_even ? 2 * pair.real : -2 * pair.imag;
  }

  /// Any of the n frequencies, of which a real FFT stores half.
  UPDRAFT_IN_KERNEL Complex<Real> frequency(Column v, Index k) const {
    return 2 * k <= n ? v.complex(k) : conjugate(v.complex(n - k));
  }

  R2rKind kind;
  Index n;
  Real scale;
};

template <class Real>
R2rEntries<Real, Preprocessor<Real>> entries_of(const Preprocess& op) {
  return {{op.kind, op.from.rows()}, op.from, op.to};
}

template <class Real>
R2rEntries<Real, Postprocessor<Real>> entries_of(const Postprocess& op) {
  return {{op.kind, op.to.rows(), static_cast<Real>(op.scale)}, op.from, op.to};
}

/// Calls `visit` with the entries of either op, in its precision.
template <class AnyOp, class Visit>
auto with_entries_of(const AnyOp& op, Visit visit) {
  return is_double(op.to.precision) ? visit(entries_of<double>(op)) : visit(entries_of<float>(op));
}

}  // namespace updraft
