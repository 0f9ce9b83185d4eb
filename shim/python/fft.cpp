// Reads the transforms that python/updraft/_hooks/_fft.py offers for NumPy and SciPy.

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>

#include "core/host_program.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/fftw/arguments.hpp"

namespace updraft {
namespace {

/// It is followed by the `rank` transformed axes and their lengths, and by the input's `ndim`
/// extents, its strides and the output's, in bytes.
struct Request {
  enum Form : Index { complex, from_real, to_real, real_to_real };  // NOLINT(performance-enum-size)

  struct Array {
    Address address;
    Index precision;
  };

  Form form;
  Index is_forward;
  Index type;
  Index is_sine;
  Index is_orthogonal;
  Index norm_power;  ///< Of the reciprocal square root of the size.
  Index library;
  Index threads;
  Index has_fresh_output;
  Array in;
  Array out;
  Index rank;
  Index ndim;
};

class RequestReader {
 public:
  explicit RequestReader(const Request& request)
      : request_(request),
        axes_(reinterpret_cast<const Index*>(&request + 1), request.rank),
        lengths_(axes_.data() + request.rank),
        extents_(lengths_ + request.rank),
        in_strides_(extents_ + request.ndim),
        out_strides_(in_strides_ + request.ndim),
        in_(precision_of(request.in)),
        out_(precision_of(request.out)),
        builder_(complex_of(in_)) {}

  PythonTransform read() {
    // The last that is listed is the one to halve. The others go in C's order, which is the usual.
    builder_.keep_order();
    const Index halved = form().is_halved() ? request_.rank - 1 : -1;
    if (halved >= 0) add_transformed(halved);
    for (Index axis = request_.ndim; axis-- > 0;) {
      const Index nth = std::ranges::find(axes_, axis) - axes_.begin();
      if (nth == request_.rank) {
        builder_.add(dimension(axis), false);
      } else if (nth != halved) {
        add_transformed(nth);
      }
    }
    if (has_two_parts()) builder_.add({2, 1, 1}, false);
    Transform transform = builder_.build({form(), {request_.in.address, request_.out.address}},
                                         request_.is_forward != 0);
    if (auto* fft = std::get_if<Fft>(&transform)) complete(*fft);
    return {{operation(), complex_of(in_)},
            transform,
            library(),
            static_cast<int>(std::min<Index>(request_.threads, 1 << 16))};
  }

 private:
  /// A cosine or sine transform takes the two parts of a complex array as a batch.
  bool has_two_parts() const {
    return is_real_to_real() && is_complex(static_cast<Precision>(request_.in.precision));
  }

  Precision precision_of(const Request::Array& array) const {
    const auto precision = static_cast<Precision>(array.precision);
    return is_real_to_real() ? real_of(precision) : precision;
  }

  bool is_real_to_real() const { return request_.form == Request::real_to_real; }
  PythonFftLibrary library() const { return static_cast<PythonFftLibrary>(request_.library); }

  FftForm form() const {
    constexpr std::array names{"dft", "r2c", "c2r", "r2r"};
    return FftForm(names[request_.form]);
  }

  Operation operation() const {
    using enum Operation;
    if (request_.type == R2rKind::to_halfcomplex) return python_rfft;
    if (request_.type == R2rKind::from_halfcomplex) return python_irfft;
    return std::array{python_fft, python_rfft, python_irfft, python_dct}[request_.form];
  }

  Dimension dimension(Index axis) {
    const auto in_elements = [&](Index stride, Precision precision) {
      if (stride % element_bytes(precision) != 0) builder_.refuse(Reason::layout);
      return stride / element_bytes(precision);
    };
    return {extents_[axis], in_elements(in_strides_[axis], in_),
            in_elements(out_strides_[axis], out_)};
  }

  void add_transformed(Index nth) {
    Dimension axis = dimension(axes_[nth]);
    axis.in_extent = std::exchange(axis.extent, lengths_[nth]);
    Index size = axis.extent;
    if (is_real_to_real()) {
      const R2rKind kind{request_.is_sine != 0, static_cast<std::uint8_t>(request_.type),
                         request_.is_orthogonal != 0};
      axis.kind = kind;
      const bool is_halfcomplex = kind.type >= R2rKind::to_halfcomplex;
      if (!is_halfcomplex) size = 2 * kind.half_period(size);
      // The builder knows what a length of 1 does only for FFTW's kinds.
      if (axis.extent == 1 && (kind.is_orthogonal || is_halfcomplex)) builder_.refuse(Reason::rank);
    }
    size_ *= static_cast<double>(size);
    builder_.add(axis, true);
  }

  /// The builder has assumed an input of the very type that the transform takes.
  void complete(Fft& fft) const {
    Precision taken = fft.in.view.precision;
    // NumPy computes most transforms of single precision in double.
    if (library() == PythonFftLibrary::numpy)
      taken = is_complex(taken) ? Precision::z : Precision::d;
    if (taken != in_) extension_of(fft).precision = taken;
    fft.in.view.precision = in_;
    if (request_.norm_power != 0) fft.scale /= request_.norm_power == 1 ? std::sqrt(size_) : size_;
    // Which outputs are infinite and which NaN, and what NumPy warns of, only the original knows.
    fft.must_be_finite = true;
    fft.has_fresh_output = request_.has_fresh_output != 0;
  }

  const Request& request_;
  std::span<const Index> axes_;
  const Index* lengths_;
  const Index* extents_;
  const Index* in_strides_;
  const Index* out_strides_;
  Precision in_;
  Precision out_;
  FftBuilder builder_;
  double size_ = 1;
};

enum Answer : std::uint8_t { done, declined, declined_and_timed, declined_for_good };

/// Other threads, or the real GPU, may yet change a route, but not by much where the model is
/// close.
Answer answer_to(const CallRecord& record) {
  if (record.is_done) return done;
  if (record.is_observed) return declined_and_timed;
  const bool is_close = record.predicted.cpu < 2 * record.predicted.gpu;
  const bool lasts = record.cpu_reason == Reason::too_small ||
                     record.cpu_reason == Reason::threshold ||
                     (record.cpu_reason == Reason::no_gain && is_close);
  return lasts ? declined_for_good : declined;
}

/// Python lends this much, and neither copies nor destroys it.
static_assert(sizeof(CallRecord) <= 256 && std::is_trivially_destructible_v<CallRecord>);

}  // namespace
}  // namespace updraft

using namespace updraft;

extern "C" {
#pragma GCC visibility push(default)

/// Returns an `Answer`. A timed call must be concluded once the original has run.
int updraft_python_fft(const void* request, CallRecord* record) {
  const ThreadStateGuard guard;
  std::construct_at(record, offer(RequestReader(*static_cast<const Request*>(request)).read()));
  if (record->is_done) conclude(*record);
  return answer_to(*record);
}

void updraft_python_fft_conclude(const CallRecord* record) { conclude(*record); }

const void* updraft_python_fft_least_points() { return &detail::least_points_examined; }

#pragma GCC visibility pop
}
