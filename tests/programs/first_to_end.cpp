// Usage: first_to_end probe | probe_later | fork | fftw   A program with no CPU library, which
// looks for one and ends main with pthread_exit. A timer kills it if it does not exit.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>
#include <vector>

#include "core/foreign_call.hpp"

namespace {

using updraft::call;

void* probe(const char* name = "dgemm_") {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) std::abort();
  return function;
}

/// It is large enough for OpenBLAS to use its threads.
void multiply() {
  const int n = 200;
  const double one = 1;
  const std::vector<double> a(std::size_t{n} * n, 1);
  std::vector<double> c = a;
  call<void>(probe(), "N", "N", &n, &n, &n, &one, a.data(), &n, a.data(), &n, &one, c.data(), &n);
  if (c.back() != n + 1) std::abort();
}

void transform_on_two_threads() {
  constexpr int n = 1 << 16;
  constexpr unsigned estimate = 64;
  std::vector<double> x(std::size_t{2} * n, 1);
  call<void>(probe("fftw_init_threads"));
  call<void>(probe("fftw_plan_with_nthreads"), 2);
  call<void>(probe("fftw_execute"),
             call<void*>(probe("fftw_plan_dft_1d"), n, x.data(), x.data(), -1, estimate));
  if (x[0] != n) std::abort();
}

/// The threads that would be left block every other signal.
void kill_after(int seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec once{{}, {seconds, 0}};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &once, nullptr);
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string_view scenario = words[1];
  std::atexit([] { std::puts("exit"); });
  if (scenario == "probe_later") {
    std::thread([main_thread = pthread_self()] {
      pthread_join(main_thread, nullptr);
      probe();
      usleep(250'000);
      multiply();
      std::puts("last thread");
    }).detach();
  } else if (scenario == "fftw") {
    transform_on_two_threads();
  } else {
    probe();
  }
  if (scenario == "fork") {
    int status = 0;
    if (fork() != 0 && (wait(&status) < 0 || status != 0)) std::abort();
    multiply();
  }
  kill_after(20);
  pthread_exit(nullptr);
}
