#pragma once

// Updraft's own kernels are written once, for a GPU and for host devices. A kernel is a type with
//
//     template <class T, class Team> static void run(const Team& team, parameters...);
//
// where T is the element type of its first array. Several teams run it side by side, and must not
// write what another reads. All threads of a team run all of its code, so that only the functions
// which it passes to the team may write:
//
//     index(), count(), round()     which team this is, of how many, and in which round
//     for_each(begin, end, work)    calls work(i) for each i, in any order
//     once(work)                    calls work()
//     sum(begin, end, term)         of term(i), in double precision
//     peak(begin, end, size)        the first largest size(i); a NaN counts as infinite
//     conclude(code, counted)       gives a judging kernel's verdict, which is `ok` otherwise

#include "core/device.hpp"
#include "core/number.hpp"

namespace updraft::kernels {

template <class T>
using Matrix = KernelMatrix<T>;
template <class T>
using Reals = KernelMatrix<RealPartOf<T>>;
template <class T>
using Complexes = KernelMatrix<Complex<RealPartOf<T>>>;
using Integers = KernelMatrix<Index>;
using Code = Status::Code;

/// That of no sizes has a negative one.
struct Peak {
  double size;
  Index index;
};

UPDRAFT_IN_KERNEL inline Peak higher(Peak first, Peak second) {
  const bool is_tie = first.size == second.size;
  return (is_tie ? second.index < first.index : second.size > first.size) ? second : first;
}

UPDRAFT_IN_KERNEL inline Peak peak_at(double size, Index index) {
  return {std::isnan(size) ? HUGE_VAL : size, index};
}

struct Kernel {
  static constexpr bool judges = false;
  static constexpr int threads = 256;
};

/// It is waited for, and may end the call.
struct Judge : Kernel {
  static constexpr bool judges = true;
};

template <class Value>
UPDRAFT_IN_KERNEL void exchange(Value& first, Value& second) {
  const Value kept = first;
  first = second;
  second = kept;
}

template <class T>
UPDRAFT_IN_KERNEL Wide<T> from_real(double value) {
  if constexpr (has_two_parts<T>) {
    return {value, 0};
  } else {
    return value;
  }
}

/// Of the rows from `top` on, in one column.
template <class Team, class T>
UPDRAFT_IN_KERNEL double squared_length(const Team& team, Matrix<T> a, Index column,
                                        Index top = 0) {
  return team.sum(top, a.rows, [&](Index i) { return square_of(a(i, column)); });
}

}  // namespace updraft::kernels
