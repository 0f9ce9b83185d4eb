#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <string>

#include "multi_gpu/engine.hpp"

namespace updraft {

/// A row of the report. Every spelling of a routine shares one.
enum class Routine : std::uint8_t {
  sgemm,
  dgemm,
  cgemm,
  zgemm,
  fftwf_dft,
  fftw_dft,
  fftwf_other,
  fftw_other,
};

constexpr Routine gemm_routine(Precision precision) {
  if (is_complex(precision)) return is_double(precision) ? Routine::zgemm : Routine::cgemm;
  return is_double(precision) ? Routine::dgemm : Routine::sgemm;
}

/// `recorded` says that the plan is a transform that Updraft can run.
constexpr Routine fft_routine(Precision precision, bool recorded) {
  if (recorded) return is_double(precision) ? Routine::fftw_dft : Routine::fftwf_dft;
  return is_double(precision) ? Routine::fftw_other : Routine::fftwf_other;
}

/// Counts calls, and writes them out with what the devices did.
class Report {
 public:
  /// `destination` is `stderr` or a path, which is taken from the working folder of this moment.
  explicit Report(std::string destination);

  void count(Routine routine, bool on_gpu) {
    Calls& calls = calls_[static_cast<std::size_t>(routine)];
    (on_gpu ? calls.gpu : calls.cpu).fetch_add(1, std::memory_order_relaxed);
  }

  /// For a forked child, which reports only its own calls.
  void clear();

  /// Writes nothing if no call was counted.
  void write(const Usage& usage) const;

 private:
  struct Calls {
    std::atomic<Index> cpu = 0;
    std::atomic<Index> gpu = 0;
  };

  struct Row {
    const char* name;
    Index cpu_calls;
    Index gpu_calls;
  };

  static constexpr std::array names{"sgemm",     "dgemm",    "cgemm",       "zgemm",
                                    "fftwf_dft", "fftw_dft", "fftwf_other", "fftw_other"};

  static std::string table(const std::vector<Row>& rows, const Usage& usage);
  static std::string json(const std::vector<Row>& rows, const Usage& usage);
  void save(const std::string& text) const;

  std::string destination_;
  std::filesystem::path folder_;
  std::array<Calls, names.size()> calls_;
};

}  // namespace updraft
