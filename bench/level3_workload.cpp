#include "bench/level3_workload.hpp"

#include <dlfcn.h>

#include <ctime>
#include <thread>

#include "core/foreign_call.hpp"

namespace updraft::bench {
namespace {

/// A threaded call that is never offloaded, after which the library's threads spin for a while.
void rouse_cpu_threads() {
  constexpr int n = 1024;
  constexpr int step = 1;
  constexpr double one = 1;
  static const std::vector<double> a = noise<double>(Index{n} * n);
  std::vector<double> y(n);
  call<void>(dlsym(RTLD_DEFAULT, "dgemv_"), "N", &n, &n, &one, a.data(), &n, a.data(), &step, &one,
             y.data(), &step);
}

/// Libraries differ in the size from which they use threads, and in whether those then spin.
bool rousing_leaves_threads_spinning() {
  using namespace std::chrono_literals;
  await_quiet_cores();
  rouse_cpu_threads();
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(20ms);
  return std::clock() - before > CLOCKS_PER_SEC / 500;
}

template <class T>
struct Workload {
  // NVBLAS crashes on a complex scalar that has only the alignment of std::complex.
  alignas(16) const T alpha = 1;
  const Case& shape;
  const int m = shape.m();
  const int n = shape.n();
  const int k = shape.k();
  const bool solves = shape.name.ends_with("trsm");
  alignas(16) const T beta = narrow<T>(shape.beta());
  std::vector<T> a = noise<T>(shape.elements[0]);
  const std::vector<T> b = noise<T>(shape.elements[1]);
  const std::vector<T> old = shape.is_triangular() ? b : noise<T>(shape.elements[2]);
  std::vector<T> c = old;

  void run(void* routine) {
    const auto with_a = [&](auto... before) {
      return [=, this](auto... after) {
        call<void>(routine, before..., &alpha, a.data(), &m, after..., c.data(), &m);
      };
    };
    if (shape.is_triangular()) return with_a("L", "L", "N", "N", &m, &n)();
    if (shape.has_symmetric_factor()) return with_a("L", "L", &m, &n)(b.data(), &m, &beta);
    if (shape.has_one_factor()) return with_a("L", "N", &n, &k)(&beta);
    if (shape.is_rank_update()) return with_a("L", "N", &n, &k)(b.data(), &n, &beta);
    with_a("N", "N", &m, &n, &k)(b.data(), &k, &beta);
  }

  Scalar reflected(Scalar value) const { return shape.is_hermitian() ? std::conj(value) : value; }

  Scalar term(Index i, Index j, Index p) const {
    const Scalar left(a[i + p * m]);
    if (shape.has_one_factor()) return left * reflected(a[j + p * m]);
    if (shape.is_rank_update()) {
      return left * reflected(b[j + p * m]) + Scalar(b[i + p * m]) * reflected(a[j + p * m]);
    }
    const Scalar right((solves ? c : b)[p + j * k]);
    if (shape.is_triangular()) return p <= i ? left * right : 0;
    if (!shape.has_symmetric_factor() || p < i) return left * right;
    return (p == i ? (left + reflected(left)) / 2.0 : reflected(a[p + i * m])) * right;
  }

  /// A solve is checked by multiplying back.
  double error_at(Index i, Index j) const {
    if (shape.is_rank_update() && i <= j)
      return i < j ? std::abs(c[i + j * m] - old[i + j * m]) : 0;
    Scalar sum(beta * old[i + j * m]);
    for (Index p = 0; p < k; ++p) sum += term(i, j, p);
    return std::abs(sum - Scalar((solves ? b : c)[i + j * m]));
  }

  Measurement time(bool checks, void (*await_others)()) {
    void* routine = dlsym(RTLD_DEFAULT, (shape.name + "_").c_str());
    if (routine == nullptr) fail("finding the routine");
    // A heavy diagonal keeps the solution as small as its inputs.
    for (Index i = 0; solves && i < m; ++i) a[i + i * m] = narrow<T>(m);
    const bool is_crowded = std::getenv("CROWDED") != nullptr;
    require(!is_crowded || rousing_leaves_threads_spinning(), "making the CPU's threads spin");
    const auto reset = [&] {
      c = old;
      if (is_crowded) rouse_cpu_threads();
      await_others();
    };
    const double seconds = median_seconds(reset, [&] { run(routine); });
    const double tolerance = std::sqrt(k) * (is_double(shape.precision) ? 1e-13 : 5e-6);
    std::minstd_rand sample;
    double largest = 0;
    for (int i = 0; i < 200; ++i) {
      const auto at = static_cast<Index>(sample() % c.size());
      const double error = error_at(at % m, at / m);
      require(checks ? error < tolerance : std::isfinite(error), "an entry of the result");
      largest = std::max(largest, error);
    }
    constexpr double variance_of_noise = 1.0 / 12;
    return {seconds, largest / (std::sqrt(k) * variance_of_noise)};
  }
};

}  // namespace

Measurement time_level3(const Case& shape, bool checks, void (*await_others)()) {
  return with_element_type(shape.precision, [&]<class T>(T) {
    return Workload<T>{.shape = shape}.time(checks, await_others);
  });
}

}  // namespace updraft::bench
