#pragma once

#include "core/view.hpp"

namespace updraft {

/// CPU libraries then take a slower method, by way of a convolution.
constexpr bool has_large_prime_factor(Index length) {
  for (Index factor = 2; factor < 50; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

}  // namespace updraft
