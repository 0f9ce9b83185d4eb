#pragma once

namespace updraft {

/// Other threads' forks wait for the end of this scope. It is for work that a child must not
/// inherit half done: glibc leaves the locks of dl_iterate_phdr and atexit held in the child, and a
/// library half loaded. Scopes may nest, and overlap across threads.
///
/// A fork waits four seconds at most, since it may hold a lock that the work needs, as it does in a
/// constructor under dlopen.
class ForksDeferred {
 public:
  ForksDeferred();
  ~ForksDeferred();
  ForksDeferred(const ForksDeferred&) = delete;
  ForksDeferred& operator=(const ForksDeferred&) = delete;

  /// For a thread that works only within others' scopes, which would be waiting for it. From now on
  /// its forks wait for no scope, and its scopes for no fork.
  static void exempt_this_thread();

  /// Lets scopes allocate under an allocator that locks itself for a fork, as jemalloc does. Call
  /// once, after the allocator has started.
  static void precede_allocator();
};

}  // namespace updraft
