#pragma once

// Reads the arguments of a LAPACK routine from a frame. All of them come by address.

#include <array>

#include "core/integer_width.hpp"
#include "core/lapack/description.hpp"
#include "shim/abi/frame.hpp"

namespace updraft {

/// Where one routine's arguments lie.
class LapackSignature {
 public:
  using enum LapackParameter;

  explicit LapackSignature(Routine routine);

  Routine routine() const { return routine_; }
  /// How many words it takes, with the hidden lengths of strings.
  int words() const { return words_; }
  bool has(LapackParameter parameter) const { return position(parameter) >= 0; }
  int position(LapackParameter parameter) const {
    return positions_[static_cast<int>(parameter)] - 1;
  }
  void* argument(Frame frame, LapackParameter parameter) const {
    return pointer_to(frame[Frame::integer_slot(position(parameter))]);
  }

  /// The low halves of three sizes whose product is about the work of a call.
  std::array<std::uint32_t, 3> sizes(Frame frame) const {
    const auto low = [&](LapackParameter size, std::uint32_t otherwise) {
      return has(size) ? *static_cast<std::uint32_t*>(argument(frame, size)) : otherwise;
    };
    const std::uint32_t columns = low(n, 0);
    const std::uint32_t rows = low(m, columns);
    return {rows, columns,
            std::max(is_sized_by_sides_ ? low(k, 0) : std::min(rows, columns), low(nrhs, 0))};
  }

  /// It leaves out where the pivots and counts are.
  LapackArguments read(Frame frame, IntegerWidth width) const;
  /// A workspace that the routine does not take the length of is endless.
  WorkspaceLengths workspace(Frame frame, IntegerWidth width) const;

 private:
  Routine routine_;
  bool is_sized_by_sides_ = false;  // As in `size_of`.
  int words_ = 0;
  std::array<std::uint8_t, 64> positions_{};  // Plus one.
};

}  // namespace updraft
