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
void multiply(const Gemm& gemm) {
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

void run_on_host(const Gemm& gemm) {
  with_element_type(gemm.c.precision, [&]<class T>(T) { multiply<T>(gemm); });
}

void run_on_host(const Fft& fft) {
  with_element_type(fft.in.precision, [&]<class T>(T) { transform<T>(fft); });
}

}  // namespace updraft::test
