// A fork waits for us at two gates, since its handlers run from the last registered to the first.
//
// - The outer gate comes before an allocator's handler, which takes locks that our work needs. It
//   stops new work only briefly, since a handler of the program may be waiting for that thread.
// - The inner gate comes last, when every handler has its locks, so it can stay shut.

#include "core/forks_deferred.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "core/host_program.hpp"

namespace updraft {
namespace {

using namespace std::chrono_literals;

constexpr auto patience_of_fork = 2s;
constexpr auto patience_at_outer_gate = 20ms;
/// Longer than a fork's, so that no work starts just as one gives up waiting.
constexpr auto patience_at_inner_gate = 2 * patience_of_fork;

constinit std::atomic<int> deferring_threads = 0;
constinit thread_local int own_scopes = 0;
/// A forking thread passes freely, since other handlers may call us.
constinit thread_local int own_gates = 0;
constinit thread_local bool is_exempt = false;

/// Tries `succeeds` until it does, or the time is up, and says which.
template <class Attempt>
bool keep_trying(std::chrono::milliseconds patience, Attempt succeeds) {
  if (succeeds()) return true;
  const ThreadStateGuard guard;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(50us);
    if (succeeds()) return true;
  }
  return false;
}

/// The forks that hold each gate shut.
constinit std::atomic<int> at_outer_gate = 0;
constinit std::atomic<int> at_inner_gate = 0;

template <std::atomic<int>& Forks>
void install_gate() {
  const auto before_fork = [] {
    ++own_gates;
    ++Forks;
    if (is_exempt) return;
    keep_trying(patience_of_fork, [] { return deferring_threads == (own_scopes > 0 ? 1 : 0); });
  };
  const auto in_parent = [] {
    --own_gates;
    --Forks;
  };
  const auto in_child = [] {
    --own_gates;
    Forks = 0;
    deferring_threads = own_scopes > 0 ? 1 : 0;
  };
  pthread_atfork(before_fork, in_parent, in_child);
}

[[gnu::constructor]] void install_inner_gate() { install_gate<at_inner_gate>(); }

bool try_to_pass(bool minds_outer_gate) {
  ++deferring_threads;
  if (own_gates > 0 || is_exempt ||
      (at_inner_gate == 0 && (!minds_outer_gate || at_outer_gate == 0)))
    return true;
  --deferring_threads;
  return false;
}

}  // namespace

ForksDeferred::ForksDeferred() {
  if (own_scopes++ > 0 || keep_trying(patience_at_outer_gate, [] { return try_to_pass(true); }) ||
      keep_trying(patience_at_inner_gate, [] { return try_to_pass(false); }))
    return;
  ++deferring_threads;
}

ForksDeferred::~ForksDeferred() {
  if (--own_scopes == 0) --deferring_threads;
}

void ForksDeferred::exempt_this_thread() { is_exempt = true; }

void ForksDeferred::precede_allocator() { install_gate<at_outer_gate>(); }

}  // namespace updraft
