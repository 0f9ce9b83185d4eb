#include "core/lapack/probes.hpp"

#include <cmath>

namespace updraft {

double tolerance_for(const View& a) {
  const auto longer_side = static_cast<double>(std::max(a.rows(), a.columns()));
  return 8 * std::sqrt(longer_side + 16) * epsilon_of(a.precision);
}

double tolerance_with_growth(const View& a) {
  return tolerance_for(a) +
         static_cast<double>(std::min(a.rows(), a.columns())) * epsilon_of(a.precision);
}

double noise_in_values(const View& a) {
  return 2 * std::sqrt(static_cast<double>(std::min(a.rows(), a.columns()))) *
         epsilon_of(a.precision);
}

View probes(Steps& steps, Index length) {
  const View x = steps.room(length, probe_count);
  steps.run(FillProbes{x});
  return x;
}

View times(Steps& steps, ThinProduct product, const View& x) {
  product.x = x;
  product.y = steps.room(product.a.extent(0), probe_count);
  steps.run(product);
  return product.y;
}

}  // namespace updraft
