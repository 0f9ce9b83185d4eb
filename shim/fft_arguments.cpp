#include "shim/fft_arguments.hpp"

#include <utility>

namespace updraft {
namespace {

/// Collects axes in any order, since the result of a transform does not depend on it.
class FftBuilder {
 public:
  void add(GuruAxis<Index> axis, bool transformed) {
    if (axis.extent == 1) return;
    constexpr Index more_than_any_memory = Index{1} << 52;
    const auto fits = [&](Index factor) { return factor <= more_than_any_memory / axis.extent; };
    supported_ = supported_ && count_ < View::max_rank && axis.extent > 0 && axis.in_stride >= 0 &&
                 axis.out_stride > 0 && fits(axis.in_stride) && fits(axis.out_stride) &&
                 fits(elements_);
    if (!supported_) return;
    elements_ *= axis.extent;
    // Transformed axes first, and each group in the order of the input's memory.
    const Entry entry{axis, transformed};
    const auto key = [](const Entry& each) {
      return std::pair(!each.transformed, each.axis.in_stride);
    };
    int place = count_++;
    for (; place > 0 && key(entry) < key(entries_[place - 1]); --place) {
      entries_[place] = entries_[place - 1];
    }
    entries_[place] = entry;
    rank_ += transformed ? 1 : 0;
  }

  std::optional<Fft> build(const DftArguments& call) const {
    if (!supported_ || rank_ == 0 || rank_ > Fft::max_rank) return std::nullopt;
    constexpr int fftw_forward = -1;  // FFTW takes any other sign as backward.
    Fft fft{rank_,
            call.sign == fftw_forward,
            {address_of(call.in), call.precision, count_},
            {address_of(call.out), call.precision, count_}};
    for (int i = 0; i < count_; ++i) {
      const GuruAxis<Index>& axis = entries_[i].axis;
      fft.in.axes[i] = {axis.extent, axis.in_stride};
      fft.out.axes[i] = {axis.extent, axis.out_stride};
    }
    if (!fft.out.has_distinct_elements()) return std::nullopt;
    return fft;
  }

 private:
  struct Entry {
    GuruAxis<Index> axis;
    bool transformed;
  };

  std::array<Entry, View::max_rank> entries_{};
  int count_ = 0;
  int rank_ = 0;
  Index elements_ = 1;
  bool supported_ = true;
};

}  // namespace

std::optional<Fft> describe(const DftArguments& call, int rank, const int* extents, int batch,
                            Embedding in, Embedding out) {
  FftBuilder builder;
  GuruAxis<Index> axis{1, in.stride, out.stride};
  for (int i = rank - 1; i >= 0; --i) {
    axis.extent = extents[i];
    builder.add(axis, true);
    const auto step_out = [&](Index& stride, const Embedding& layout) {
      return !__builtin_mul_overflow(
          stride, (layout.extents != nullptr ? layout.extents : extents)[i], &stride);
    };
    if (i > 0 && !(step_out(axis.in_stride, in) && step_out(axis.out_stride, out)))
      return std::nullopt;
  }
  builder.add({batch, in.distance, out.distance}, false);
  return builder.build(call);
}

template <class Integer>
std::optional<Fft> describe(const DftArguments& call, int rank, const GuruAxis<Integer>* axes,
                            int batch_rank, const GuruAxis<Integer>* batch_axes) {
  FftBuilder builder;
  const auto add = [&](const GuruAxis<Integer>& axis, bool transformed) {
    builder.add({axis.extent, axis.in_stride, axis.out_stride}, transformed);
  };
  for (int i = 0; i < rank; ++i) add(axes[i], true);
  for (int i = 0; i < batch_rank; ++i) add(batch_axes[i], false);
  return builder.build(call);
}

template std::optional<Fft> describe(const DftArguments&, int, const GuruAxis<int>*, int,
                                     const GuruAxis<int>*);
template std::optional<Fft> describe(const DftArguments&, int, const GuruAxis<Index>*, int,
                                     const GuruAxis<Index>*);

}  // namespace updraft
