#include <bit>
#include <numbers>
#include <vector>

#include "core/converter.hpp"
#include "core/r2r_methods.hpp"
#include "tests/host_devices/kernels.hpp"

namespace updraft::test {
namespace {

using Line = std::vector<Scalar>;

/// Whole quarters are taken exactly, so that the roots keep their symmetries, as in a library.
Scalar turn(Index part, Index whole) {
  constexpr std::array<Scalar, 4> rotations{{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}};
  part = (part % whole + whole) % whole;
  const Index quarters = (4 * part + whole / 2) / whole;
  const Index rest = 4 * part - quarters * whole;
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(rest) / static_cast<double>(whole);
  const Scalar root = 2 * std::abs(rest) == whole
                          ? Scalar(1, rest > 0 ? -1 : 1) * (std::numbers::sqrt2 / 2)
                          : std::polar(1.0, -angle);
  return root * rotations[quarters % 4];
}

/// Forward transforms of one length: by halving for a power of two, by the definition if it is
/// short, and else as a convolution.
class LineTransform {
 public:
  explicit LineTransform(Index length) {
    const bool direct = std::has_single_bit(static_cast<std::size_t>(length));
    if (!direct && length < 32) {
      for (Index i = 0; i < length; ++i)
        circle_.emplace_back(std::polar(1.0L, -2 * std::numbers::pi_v<long double> * i / length));
      return;
    }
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
    if (!circle_.empty()) return by_definition(line);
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
  /// Like a library's short kernels, it pairs mirrored entries, which keeps many zeros exact.
  void by_definition(Line& line) const {
    const Line x = line;
    const std::size_t n = x.size();
    for (std::size_t k = 0; k < n; ++k) {
      line[k] = n % 2 != 0 ? x[0] : k % 2 == 0 ? x[0] + x[n / 2] : x[0] - x[n / 2];
      for (std::size_t j = 1; 2 * j < n; ++j) {
        const Scalar root = circle_[j * k % n];
        line[k] += (x[j] + x[n - j]) * root.real() + (x[j] - x[n - j]) * Scalar(0, root.imag());
      }
    }
  }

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

  Line circle_;
  Line roots_;
  Line chirp_;
  Line filter_;
};

/// Transforms along one of the slower axes of dense values of this shape.
void transform_along(Line& values, const View& shape, int axis) {
  const auto [length, stride] = shape.axes[axis];
  const LineTransform transform_line(length);
  Line line(length);
  for (Index i = 0; i < shape.elements() / length; ++i) {
    Scalar* start = &values[i / stride * stride * length + i % stride];
    for (Index j = 0; j < length; ++j) line[j] = start[j * stride];
    transform_line(line);
    for (Index j = 0; j < length; ++j) start[j * stride] = line[j];
  }
}

/// Transforms along axis 0, of which either side may have only half.
Line transform_rows(const Line& values, const Fft& fft) {
  const Index length = fft.full_size().rows();
  const Index read = fft.in.view.rows();
  const LineTransform transform_line(length);
  Line line(length);
  Line results;
  results.reserve(fft.out.view.elements());
  for (auto row = values.begin(); row != values.end(); row += read) {
    for (Index j = 0; j < length; ++j) line[j] = j < read ? row[j] : std::conj(row[length - j]);
    if (!fft.out.is_complex()) {
      line[0].imag(0);
      if (length % 2 == 0) line[length / 2].imag(0);
    }
    transform_line(line);
    results.insert(results.end(), line.begin(), line.begin() + fft.out.view.rows());
  }
  return results;
}

template <class Map>
void map_entries(const View& dense, Map map) {
  with_element_type(dense.precision, [&]<class T>(T) {
    T* entries = pointer_to<T>(dense.address);
    for (Index i = 0, count = dense.elements(); i < count; ++i)
      entries[i] = narrow<T>(map(i, Scalar(entries[i])));
  });
}

template <class AnyOp>
void write_entries(const AnyOp& op) {
  with_entries_of(op, [](const auto& entries) {
    for (Index index = 0; index < entries.count; ++index) entries.write(index);
  });
}

}  // namespace

void run_on_host(const Fft& fft) {
  const View& in = fft.in.view;
  const View& out = fft.out.view;
  const auto oriented = [&](Scalar value) { return fft.forward ? value : std::conj(value); };
  Line values(in.elements());
  with_element_type(in.precision, [&]<class T>(T) {
    for (Index i = 0; i < in.elements(); ++i)
      values[i] = oriented(Scalar(pointer_to<T>(in.address)[i]));
  });
  // Axis 0 is done while the rows are real: first for real input, and last for real output.
  if (fft.out.is_complex()) values = transform_rows(values, fft);
  for (int axis = 1; axis < fft.rank; ++axis)
    transform_along(values, fft.out.is_complex() ? out : in, axis);
  if (!fft.out.is_complex()) values = transform_rows(values, fft);
  with_element_type(out.precision, [&]<class T>(T) {
    for (Index i = 0; i < std::ssize(values); ++i)
      pointer_to<T>(out.address)[i] = narrow<T>(oriented(values[i]));
  });
}

void run_on_host(const Gather& gather) {
  with_element_type(gather.to.precision, [&]<class T>(T) {
    for (Index i = 0, elements = gather.to.elements(); i < elements; ++i) {
      Index offset = 0;
      for (Index axis = 0, rest = i; axis < gather.from.rank;
           rest /= gather.from.axes[axis++].extent)
        offset += rest % gather.from.axes[axis].extent * gather.from.axes[axis].stride;
      pointer_to<T>(gather.to.address)[i] = pointer_to<T>(gather.from.address)[offset];
    }
  });
}

void run_on_host(const Convert& op) {
  with_converter_of(op, [](const auto& converter) {
    for (Index index = 0; index < converter.count; ++index) converter.write(index);
  });
}

void run_on_host(const Twiddle& twiddle) {
  const View& data = twiddle.data;
  map_entries(data, [&](Index i, Scalar value) {
    const Index column = twiddle.first_column + i / data.rows() % data.columns();
    return value * turn(i % data.rows() * column * (twiddle.forward ? 1 : -1), twiddle.length);
  });
}

void run_on_host(const Conjugate& op) {
  map_entries(op.data, [](Index, Scalar value) { return std::conj(value); });
}

void run_on_host(const Preprocess& op) { write_entries(op); }

void run_on_host(const Postprocess& op) { write_entries(op); }

}  // namespace updraft::test
