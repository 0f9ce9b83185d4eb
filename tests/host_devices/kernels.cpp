#include "tests/host_devices/kernels.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <vector>

namespace updraft::test {
namespace {

template <class T>
T element(const Factor& factor, Index row, Index column) {
  if (factor.transpose != Transpose::none) std::swap(row, column);
  const T value = pointer_to<T>(factor.stored.address)[row + column * factor.stored.ld()];
  if constexpr (!std::is_floating_point_v<T>) {
    if (factor.transpose == Transpose::conjugate) return std::conj(value);
  }
  return value;
}

/// Takes A a cache-sized block at a time, so that whole programs can run on host devices.
template <class T>
void multiply(const Product& gemm) {
  constexpr Index block = 128;
  const auto column = [&](Index j) { return pointer_to<T>(gemm.c.address) + j * gemm.c.ld(); };
  for (Index j = 0; j < gemm.n(); ++j) {
    std::for_each_n(column(j), gemm.m(), [&](T& value) {
      value = gemm.beta == 0.0 ? T{} : narrow<T>(gemm.beta) * value;
    });
  }
  std::vector<T> a;
  for (Index top = 0; top < gemm.m(); top += block) {
    for (Index first = 0; first < gemm.k(); first += block) {
      const Index rows = std::min(block, gemm.m() - top);
      const Index depth = std::min(block, gemm.k() - first);
      a.resize(rows * depth);
      for (Index i = 0; i < rows * depth; ++i)
        a[i] = element<T>(gemm.a, top + i % rows, first + i / rows);
      for (Index j = 0; j < gemm.n(); ++j) {
        T* sum = column(j) + top;
        for (Index p = 0; p < depth; ++p) {
          const T weight = narrow<T>(gemm.alpha) * element<T>(gemm.b, first + p, j);
          for (Index i = 0; i < rows; ++i) sum[i] += a[i + p * rows] * weight;
        }
      }
    }
  }
}

template <class T>
void apply_triangle(const Triangular& op) {
  const auto weight = [&](Index entry, Index input) {
    if (entry == input && op.unit) return T{1};
    return op.side == Side::left ? element<T>(op.a, entry, input) : element<T>(op.a, input, entry);
  };
  const T alpha = narrow<T>(op.alpha);
  for (Index vector = 0; vector < op.vectors(); ++vector) {
    const View b = op.panel({vector, 1}).b;
    const auto entry = [&](Index i) -> T& {
      return pointer_to<T>(b.address)[i * b.axes[op.axis()].stride];
    };
    for (Index turn = 0; turn < op.order(); ++turn) {
      const Index i = op.ascends() ? turn : op.order() - 1 - turn;
      const Range inputs = op.inputs_of({i, 1});
      T sum{};
      for (Index j = inputs.begin; j < inputs.end(); ++j) sum += weight(i, j) * entry(j);
      entry(i) = op.solves ? (alpha * entry(i) - sum) / weight(i, i)
                           : alpha * (weight(i, i) * entry(i) + sum);
    }
  }
}

template <class T>
void add_part(const Blend& blend) {
  for (Index j = 0; j < blend.to.columns(); ++j) {
    const Range rows = blend.part.rows_in({j, 1}, blend.to.rows());
    for (Index i = rows.begin; i < rows.end(); ++i) {
      T& target = pointer_to<T>(blend.to.address)[i + j * blend.to.ld()];
      const bool is_real = blend.part.hermitian && i - j == blend.part.diagonal;
      T value = element<T>(blend.from, i, j);
      if (blend.beta != 0.0)
        value += narrow<T>(blend.beta) * (is_real ? std::real(target) : target);
      target = is_real ? std::real(value) : value;
    }
  }
}

using Line = std::vector<Scalar>;

Scalar turn(Index part, Index whole) {
  return std::polar(1.0,
                    -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

/// Forward transforms of one length: by halving for a power of two, else as a convolution.
class LineTransform {
 public:
  explicit LineTransform(Index length) {
    const bool direct = std::has_single_bit(static_cast<std::size_t>(length));
    const auto padded =
        static_cast<Index>(direct ? length : std::bit_ceil<std::size_t>(2 * length));
    for (Index i = 0; i < padded / 2; ++i) roots_.push_back(turn(i, padded));
    if (direct) return;
    filter_.resize(padded);
    for (Index i = 0; i < length; ++i) {
      chirp_.push_back(turn(i * i % (2 * length), 2 * length));
      filter_[i] = filter_[(padded - i) % padded] =
          std::conj(chirp_[i]) / static_cast<double>(padded);
    }
    by_halving(filter_);
  }

  void operator()(Line& line) const {
    if (chirp_.empty()) return by_halving(line);
    for (std::size_t i = 0; i < chirp_.size(); ++i) line[i] *= chirp_[i];
    line.resize(filter_.size());
    by_halving(line);
    for (std::size_t i = 0; i < line.size(); ++i) line[i] = std::conj(line[i] * filter_[i]);
    by_halving(line);
    line.resize(chirp_.size());
    for (std::size_t i = 0; i < line.size(); ++i) line[i] = std::conj(line[i]) * chirp_[i];
  }

 private:
  void by_halving(Line& line) const {
    const std::size_t half = roots_.size();
    Line next(line.size());
    for (std::size_t run = 1; run <= half; run *= 2, line.swap(next)) {
      for (std::size_t i = 0; i < half; ++i) {
        const std::size_t group = i & ~(run - 1);
        next[i + group] = line[i] + line[i + half];
        next[i + group + run] = (line[i] - line[i + half]) * roots_[group];
      }
    }
  }

  Line roots_;
  Line chirp_;
  Line filter_;
};

template <class T>
void transform(const Fft& fft) {
  const auto oriented = [&](Scalar value) { return fft.forward ? value : std::conj(value); };
  for (int axis = 0; axis < fft.rank; ++axis) {
    const auto [length, stride] = fft.in.axes[axis];
    const LineTransform transform_line(length);
    Line line(length);
    for (Index i = 0; i < fft.in.elements() / length; ++i) {
      T* start = pointer_to<T>(fft.in.address) + i / stride * stride * length + i % stride;
      for (Index j = 0; j < length; ++j) line[j] = oriented(Scalar(start[j * stride]));
      transform_line(line);
      for (Index j = 0; j < length; ++j) start[j * stride] = narrow<T>(oriented(line[j]));
    }
  }
}

}  // namespace

void run_on_host(const Product& product) {
  with_element_type(product.c.precision, [&]<class T>(T) { multiply<T>(product); });
}

void run_on_host(const Triangular& op) {
  with_element_type(op.b.precision, [&]<class T>(T) { apply_triangle<T>(op); });
}

void run_on_host(const Blend& blend) {
  with_element_type(blend.to.precision, [&]<class T>(T) { add_part<T>(blend); });
}

void run_on_host(const Fft& fft) {
  with_element_type(fft.in.precision, [&]<class T>(T) { transform<T>(fft); });
}

}  // namespace updraft::test
