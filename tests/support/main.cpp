#define CATCH_CONFIG_RUNNER
#include <cstdio>

#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (updraft::test::testing_cuda() && !updraft::test::has_gpu()) {
    std::puts("Skipped: no GPU, or no CUDA module in this build.");
    return skipped;
  }
  return Catch::Session().run(argc, argv);
}
