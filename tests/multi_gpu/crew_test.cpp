#include "multi_gpu/crew.hpp"

#include <sys/resource.h>

#include "tests/support/catch.hpp"

namespace updraft::test {

TEST_CASE("A crew is called back until all is done, and never after that") {
  Crew crew(4, ProcessCores());
  for (int call = 0; call < 200; ++call) {
    std::atomic<int> left = 0;
    std::atomic<int> inside = 0;
    const auto work = [&](Crew::Role) {
      ++inside;
      const int turn = left--;
      --inside;
      if (turn <= 0) return Crew::Pause::all_done;
      return turn % 2 == 0 ? Crew::Pause::found_none : Crew::Pause::ran_out;
    };
    REQUIRE(crew.run([&] { left = call; }, work, 1));
    REQUIRE((left < 0 && inside == 0));
  }
}

TEST_CASE("A crew keeps the niceness of the thread that started it") {
  constexpr int nicest = 19;
  int niceness = 0;
  std::jthread([&] {
    setpriority(PRIO_PROCESS, 0, nicest);
    Crew(2, ProcessCores())
        .run([&] { niceness = getpriority(PRIO_PROCESS, 0); },
             [](Crew::Role) { return Crew::Pause::all_done; }, 1);
  }).join();
  CHECK(niceness == nicest);
}

}  // namespace updraft::test
