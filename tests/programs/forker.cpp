// Usage: forker first_calls|locked_plans   Forks over and over while another thread makes calls.
// Each child makes calls of its own. A process that hangs is ended by its alarm.

#include <dlfcn.h>
#include <fftw3.h>
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>

extern "C" void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*,
                            int, double, double*, int);

namespace {

constinit std::mutex planner;

void linger() {
  if (gettid() != getpid()) usleep(2000);
}

void multiply() {
  const std::array<double, 4> a{1, 2, 3, 4};
  std::array<double, 4> c{};
  cblas_dgemm(102, 111, 111, 2, 2, 2, 1, a.data(), 2, a.data(), 2, 0, c.data(), 2);
  if (c != std::array<double, 4>{7, 10, 15, 22}) std::abort();
}

void transform() {
  const std::scoped_lock lock(planner);
  linger();
  std::array<double, 4> x{1, 0, 2, 0};
  auto* data = reinterpret_cast<fftw_complex*>(x.data());
  fftw_plan plan = fftw_plan_dft_1d(2, data, data, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_execute(plan);
  fftw_destroy_plan(plan);
  if (x != std::array<double, 4>{3, 0, -1, 0}) std::abort();
}

void transform_often() {
  for (int i = 0; i < 20; ++i) {
    transform();
    linger();
  }
}

void call_in_child() {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    multiply();
    transform();
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (status != 0) std::abort();
}

}  // namespace

/// The second thread lingers under the loader's lock, so that forks are sure to meet it there.
extern "C" [[gnu::visibility("default")]] int dl_iterate_phdr(int (*callback)(dl_phdr_info*,
                                                                              std::size_t, void*),
                                                              void* data) {
  static constinit std::atomic<void*> real = nullptr;
  if (real == nullptr) real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
  const auto walk = reinterpret_cast<decltype(&dl_iterate_phdr)>(real.load());
  const auto stay = [](dl_phdr_info*, std::size_t, void*) {
    linger();
    return 1;
  };
  walk(stay, nullptr);
  return walk(callback, data);
}

int main(int /*argc*/, char** argv) {
  alarm(120);
  const auto unlock = [] { planner.unlock(); };
  pthread_atfork([] { planner.lock(); }, unlock, unlock);
  const auto work = std::string_view(argv[1]) == "first_calls" ? multiply : transform_often;
  std::atomic<bool> done = false;
  const std::jthread caller([&] {
    work();
    done = true;
  });
  do call_in_child();
  while (!done);
}
