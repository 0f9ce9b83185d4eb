#include "shim/fftw/planner.hpp"

#include "core/fftw_codes.hpp"

namespace updraft {
namespace {

/// Longer lists are not read. FFTW gives INT_MAX a meaning of its own, with no list behind it.
constexpr int longest_list = 64;

/// One array in the advanced interface.
struct Embedding {
  Address address = 0;
  const int* extents = nullptr;  ///< Null for the default.
  Index stride = 1;
  Index distance = 0;
};

/// The layout of fftw_iodim and fftw_iodim64.
template <class Integer>
Dimension dimension_at(const void* list, int index) {
  const Integer* fields = static_cast<const Integer*>(list) + std::ptrdiff_t{3} * index;
  return {fields[0], fields[1], fields[2]};
}

void add_real_to_real(FftBuilder& builder, Dimension dimension, int code) {
  dimension.kind = kind_of_fftw_code(code);
  if (!dimension.kind) builder.refuse(Reason::real_to_real);
  builder.add(dimension, true);
}

}  // namespace

/// Takes a call's arguments in order.
class PlannerSignature::Reader {
 public:
  Reader(const Frame& frame, bool is_fortran)
      : frame_(frame), is_fortran_(is_fortran), taken_(is_fortran ? 1 : 0) {}

  Address address() { return frame_[Frame::integer_slot(taken_++)]; }
  const int* list() { return pointer_to<int>(address()); }
  int integer() { return is_fortran_ ? *list() : static_cast<int>(address()); }
  int taken() const { return taken_; }

 private:
  Frame frame_;
  bool is_fortran_;
  int taken_;
};

bool PlannerCall::estimates() const { return (flags & fftw_estimate) != 0; }

bool PlannerCall::would_measure() const { return !estimates() && (flags & fftw_wisdom_only) == 0; }

unsigned PlannerCall::flags_to_estimate() const {
  return (flags & ~(fftw_patient | fftw_exhaustive)) | fftw_estimate;
}

void* PlannerCall::repeat(void* planner, unsigned new_flags) const {
  Frame::Integers words = frame.integers(parameters);
  words[parameters - 1] = is_fortran ? address_of(&new_flags) : new_flags;
  void* result = frame.repeat<void*>(planner, words);
  return is_fortran ? *pointer_to<void*>(words[0]) : result;
}

std::optional<PlannerSignature> PlannerSignature::of(const FftwName& name) {
  const std::string_view stem = name.stem;
  if (!stem.starts_with("plan_") || stem == "plan_with_nthreads") return std::nullopt;
  PlannerSignature signature;
  signature.form_ = FftForm(stem);
  signature.precision_ = name.family().precision;
  signature.is_fortran_ = name.is_fortran;
  if (stem.starts_with("plan_many")) signature.interface_ = Interface::advanced;
  if (stem.starts_with("plan_guru")) signature.interface_ = Interface::guru;
  if (stem.starts_with("plan_guru64")) signature.interface_ = Interface::guru64;
  if (stem.ends_with('d')) signature.fixed_rank_ = stem[stem.size() - 2] - '0';
  return signature;
}

PlannerCall PlannerSignature::read(const Frame& frame) const {
  Reader reader(frame, is_fortran_);
  FftBuilder builder(precision_.value_or(Precision::z));
  if (!precision_) builder.refuse(Reason::long_double);
  const FftArrays arrays =
      interface_ >= Interface::guru ? read_guru(reader, builder) : read_row_major(reader, builder);
  bool forward = form_.operation != Operation::dft_c2r;
  if (form_.operation == Operation::dft && !form_.split) forward = reader.integer() == fftw_forward;
  const auto flags = static_cast<unsigned>(reader.integer());
  return {frame, is_fortran_, reader.taken(), flags, builder.build(arrays, forward)};
}

struct PlannerSignature::GuruAxes {
  int count = 0;
  const int* first = nullptr;  ///< C's only list, or Fortran's extents.
  const int* in_strides = nullptr;
  const int* out_strides = nullptr;
};

PlannerSignature::GuruAxes PlannerSignature::read_guru_axes(Reader& reader) const {
  if (!is_fortran_) return {reader.integer(), reader.list()};
  return {reader.integer(), reader.list(), reader.list(), reader.list()};
}

// Fortran's three lists are in the same order as C's one, so the last is the halved axis. Its kinds
// are nevertheless in the reverse order, as for the other planners.
void PlannerSignature::add_guru_axes(FftBuilder& builder, const GuruAxes& axes, bool transformed,
                                     const int* kinds) const {
  const auto [count, first, in_strides, out_strides] = axes;
  if (count < 0 || count > longest_list) return builder.refuse(Reason::rank);
  for (int i = count - 1; i >= 0; --i) {
    const Dimension dimension = is_fortran_ ? Dimension{first[i], in_strides[i], out_strides[i]}
                                : interface_ == Interface::guru ? dimension_at<int>(first, i)
                                                                : dimension_at<Index>(first, i);
    if (kinds != nullptr) {
      add_real_to_real(builder, dimension, entry(kinds, count, count - 1 - i));
    } else {
      builder.add(dimension, transformed);
    }
  }
}

FftArrays PlannerSignature::read_guru(Reader& reader, FftBuilder& builder) const {
  const GuruAxes transformed = read_guru_axes(reader);
  const GuruAxes loops = read_guru_axes(reader);
  FftArrays arrays{form_};
  for (int i = 0; i < form_.arrays(); ++i) arrays.addresses[i] = reader.address();
  add_guru_axes(builder, transformed, true, form_.is_real_to_real() ? reader.list() : nullptr);
  add_guru_axes(builder, loops, false, nullptr);
  return arrays;
}

FftArrays PlannerSignature::read_row_major(Reader& reader, FftBuilder& builder) const {
  using Listed = std::array<int, Fft::max_rank>;
  const auto read_list = [&](Listed& listed) {
    for (int i = 0; i < fixed_rank_; ++i) listed[i] = reader.integer();
    return fixed_rank_ > 0 ? listed.data() : reader.list();
  };
  Listed listed_extents{};
  Listed listed_kinds{};
  const int rank = fixed_rank_ > 0 ? fixed_rank_ : reader.integer();
  const int* extents = read_list(listed_extents);
  const bool advanced = interface_ == Interface::advanced;
  const int batch = advanced ? reader.integer() : 1;
  const auto read_array = [&] {
    const Address address = reader.address();
    return advanced ? Embedding{address, reader.list(), reader.integer(), reader.integer()}
                    : Embedding{address};
  };
  const Embedding in = read_array();
  const Embedding out = read_array();
  const FftArrays arrays{form_, {in.address, out.address}};
  const int* kinds = form_.is_real_to_real() ? read_list(listed_kinds) : nullptr;
  if (rank < 0 || rank > longest_list) {
    builder.refuse(Reason::rank);
    return arrays;
  }

  const auto room = [&](const Embedding& array, bool is_real, int axis) -> Index {
    if (array.extents != nullptr) return entry(array.extents, rank, axis);
    const Index extent = entry(extents, rank, axis);
    if (axis > 0 || !form_.is_halved()) return extent;
    if (!is_real) return extent / 2 + 1;
    return in.address == out.address ? 2 * (extent / 2 + 1) : extent;
  };
  Dimension dimension{1, in.stride, out.stride};
  for (int axis = 0; axis < rank; ++axis) {
    dimension.extent = entry(extents, rank, axis);
    if (kinds != nullptr) {
      add_real_to_real(builder, dimension, entry(kinds, rank, axis));
    } else {
      builder.add(dimension, true);
    }
    const auto step_out = [&](Index& stride, const Embedding& array, bool is_real) {
      if (axis + 1 < rank && __builtin_mul_overflow(stride, room(array, is_real, axis), &stride))
        builder.refuse(Reason::layout);
    };
    step_out(dimension.in_stride, in, form_.has_real_input());
    step_out(dimension.out_stride, out, form_.has_real_output());
  }
  builder.add({batch, in.distance, out.distance}, false);
  return arrays;
}

}  // namespace updraft
