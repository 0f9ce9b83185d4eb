#include "core/host_program.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>

namespace updraft {

void warn(const char* format, ...) {
  std::array<char, 1024> line{};
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line.data(), line.size(), format, arguments);
  va_end(arguments);
  std::ranges::replace(line, '\n', ' ');
  std::fprintf(stderr, "updraft: %s\n", line.data());
}

int usable_cores() {
  cpu_set_t cores;
  const bool fits_the_set = sched_getaffinity(0, sizeof cores, &cores) == 0;
  return fits_the_set ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

ThreadStateGuard::ThreadStateGuard() : errno_(errno) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  std::fegetenv(&floating_point_);
  std::fesetenv(FE_DFL_ENV);  // NOLINT(performance-no-int-to-ptr)
}

ThreadStateGuard::~ThreadStateGuard() {
  std::fesetenv(&floating_point_);
  pthread_setcancelstate(cancel_state_, nullptr);
  errno = errno_;
}

SignalsBlocked::SignalsBlocked() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

}  // namespace updraft
