#pragma once

// A transform as batches of smaller ones, which devices can share and work through in parts.

#include <vector>

#include "core/fft.hpp"

namespace updraft {

/// In a pass of a long real transform, the half spectrum holds only the first entries of each line
/// in their place. The others are the conjugates of entries elsewhere.
struct Fold {
  Samples first;
  std::optional<Samples> rest{};  ///< Empty for an output that needs none of them.
};

/// A batch of transforms, and what goes with it.
struct Pass {
  Fft fft;
  /// If not zero, the output is multiplied by the twiddle factors of a transform of this length.
  Index twiddle_length = 0;
  Index first_column = 0;  ///< As in `Twiddle`.
  /// Stands for the output going forward, and else for the input. Only that array's shape then
  /// counts.
  std::optional<Fold> fold{};
};

/// Passes that may run side by side.
using Phase = std::vector<Pass>;

/// Phases that make up a transform.
struct Division {
  std::vector<Phase> phases;
  Index scratch_bytes = 0;
};

/// Where a phase leaves its results for the next.
enum class Via : std::uint8_t { output, scratch };

/// Whether it has a division by way of scratch. The router asks at every call, so this builds none.
bool can_be_divided(const Fft& fft);

/// The ways to divide the transform, best first: slabs then pencils, or an axis at a time; and for
/// rank 1, columns then rows of a matrix. There are none for a padded input, nor at rank 1 for
/// a prime length or a transform that is real-to-real, extended or conjugated.
std::vector<Division> divisions_of(const Fft& fft, Via via);

}  // namespace updraft
