#pragma once

// What the benchmark programs share: the cases named on their command lines, data, and timing.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/routine.hpp"
#include "core/view.hpp"

namespace updraft::bench {

/// `dgemm,M,N,K,BETA` with any level-3 routine. Nothing is transposed, and a symmetric or
/// triangular matrix is on the left and stored lower.
///
/// Or `dgesv,M,N,SIDES` with any routine of LAPACK, where A is M by N. Eigensolvers and SVDs find
/// vectors, and the factors of getrf and sytrf are checked by solving for the sides. The name may
/// go on with `:graded` for columns that shrink, or `:deficient` for half the rank.
///
/// Or `fft,BATCH,N0[,N1[,N2]]`, and likewise `r2c`, `c2r`, `dct1` to `dct4` and `dst1` to `dst4`.
/// The name may go on with `:single`, `:in_place`, `:columns` for a batch that varies fastest, and,
/// after `fft`, `:split`.
struct Case {
  explicit Case(const std::string& text)
      : name(text.substr(0, text.find(','))),
        is_fft(has("fft") || has("dct") || has("dst") || has_real_input() || has_real_output()) {
    if (!is_fft) precision = static_cast<Precision>(precision_letters.find(text[0]));
    if (has(":single")) precision = Precision::c;
    for (auto comma = text.find(','); comma != std::string::npos;
         comma = text.find(',', comma + 1)) {
      numbers.push_back(std::stoi(text.substr(comma + 1)));
    }
    if (!is_fft) {
      elements = {Index{m()} * k(), Index{k()} * n(), Index{m()} * n()};
      return;
    }
    for (const int number : numbers) elements[0] = elements[2] *= number;
    const Index half_spectrum = elements[0] / numbers.back() * (numbers.back() / 2 + 1);
    if (has_real_input()) elements = {divide_up(elements[0], 2), 0, half_spectrum};
    if (has_real_output()) elements = {half_spectrum, 0, divide_up(elements[0], 2)};
  }

  bool has(const char* word) const { return name.find(word) != std::string::npos; }
  bool has_real_input() const { return has("r2c"); }
  bool has_real_output() const { return has("c2r"); }

  bool is_hermitian() const { return name.substr(1, 2) == "he"; }
  bool has_symmetric_factor() const { return name.ends_with("ymm") || name.ends_with("hemm"); }
  bool is_triangular() const { return name.substr(1, 2) == "tr"; }
  bool is_rank_update() const { return name.ends_with('k'); }
  bool has_one_factor() const { return name.ends_with("rk"); }

  int m() const { return numbers.at(0); }
  int n() const { return numbers.at(1); }
  int k() const { return numbers.at(2); }
  int beta() const { return numbers.at(3); }

  int batch() const { return numbers.at(0); }
  std::vector<int> extents() const { return {numbers.begin() + 1, numbers.end()}; }
  Index points() const {
    return std::accumulate(numbers.begin() + 1, numbers.end(), Index{1}, std::multiplies<Index>());
  }

  std::string name;
  bool is_fft;
  std::optional<Routine> routine = routine_named(name.substr(0, name.find(':')));
  Precision precision = Precision::z;
  std::vector<int> numbers;
  /// Of A, B and C; or of the input, nothing and the output, with two reals counted as one.
  std::array<Index, 3> elements{1, 0, 1};
};

struct Measurement {
  double seconds = 0;
  double error = 0;
};

/// Zeros would let a GPU run cooler, and so faster.
template <class T>
std::vector<T> noise(Index count) {
  static std::minstd_rand engine;
  const auto next = [] { return static_cast<double>(engine()) / std::minstd_rand::max() - 0.5; };
  // Drawing every value would take longer than the calls that are timed.
  constexpr Index period = 1000003;
  std::vector<T> values;
  values.reserve(count);
  for (Index i = 0; i < count; ++i) {
    values.push_back(i >= period ? values[i - period]
                                 : narrow<T>({next(), std::is_floating_point_v<T> ? 0 : next()}));
  }
  return values;
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The median of five calls after the first, or of fewer if they are slow and EVERY_CALL is not
/// set. An untimed `reset` precedes each.
template <class Reset, class Call>
double median_seconds(Reset reset, Call call) {
  constexpr std::size_t timed_calls = 5;
  const double patience = std::getenv("EVERY_CALL") != nullptr ? HUGE_VAL : 1.5;
  std::vector<double> seconds;
  for (double spent = 0; seconds.size() <= timed_calls && spent < patience;) {
    reset();
    const auto start = std::chrono::steady_clock::now();
    call();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    if (seconds.size() > 1) spent += seconds.back();
  }
  return median({seconds.begin() + 1, seconds.end()});
}

/// Outlasts the spinning of a BLAS's threads.
inline void await_quiet_cores() { std::this_thread::sleep_for(std::chrono::milliseconds(250)); }

[[noreturn]] inline void fail(const char* what) {
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

inline void require(bool condition, const char* what) {
  if (!condition) fail(what);
}

}  // namespace updraft::bench
