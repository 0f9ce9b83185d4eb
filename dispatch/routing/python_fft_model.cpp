// Predicted times of NumPy's and SciPy's own transforms.

#include "dispatch/routing/cpu_model.hpp"

namespace updraft {

double cpu_seconds(const Fft& fft, PythonFftLibrary /*library*/, int threads,
                   const FftSpeeds& speeds) {
  return cpu_seconds(fft, threads, true, speeds);
}

}  // namespace updraft
