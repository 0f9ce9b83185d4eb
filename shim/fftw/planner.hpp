#pragma once

// The parameters of FFTW's planners, which follow from their names.

#include "core/fftw_name.hpp"
#include "shim/abi/frame.hpp"
#include "shim/fftw/arguments.hpp"

namespace updraft {

struct PlannerCall {
  Frame frame;
  bool is_fortran = false;
  int parameters = 0;
  unsigned flags = 0;
  Transform transform;

  bool estimates() const;
  /// Whether FFTW may spend time on trying plans out.
  bool would_measure() const;
  unsigned flags_to_estimate() const;

  /// Makes the same call to `planner`, but for the flags, and returns the plan.
  void* repeat(void* planner, unsigned new_flags) const;
};

class PlannerSignature {
 public:
  /// Nothing for a name that is no planner's.
  static std::optional<PlannerSignature> of(const FftwName& name);

  /// The arguments need not be valid.
  PlannerCall read(const Frame& frame) const;

 private:
  enum class Interface : std::uint8_t { basic, advanced, guru, guru64 };
  class Reader;

  struct GuruAxes;

  GuruAxes read_guru_axes(Reader& reader) const;
  void add_guru_axes(FftBuilder& builder, const GuruAxes& axes, bool transformed,
                     const int* kinds) const;
  /// `axis` counts from the fastest, which Fortran lists first and C last.
  int entry(const int* list, int rank, int axis) const {
    return list[is_fortran_ ? axis : rank - 1 - axis];
  }
  FftArrays read_guru(Reader& reader, FftBuilder& builder) const;
  FftArrays read_row_major(Reader& reader, FftBuilder& builder) const;

  FftForm form_;
  std::optional<Precision> precision_;
  Interface interface_ = Interface::basic;
  int fixed_rank_ = 0;  // Of the likes of plan_dft_2d.
  bool is_fortran_ = false;
};

}  // namespace updraft
