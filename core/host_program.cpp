#include "core/host_program.hpp"

#include <cerrno>
#include <initializer_list>

namespace updraft {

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
