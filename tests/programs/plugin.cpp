// Lets the scenarios' plug-in make calls from its constructor, under the loader's lock.

#include <cstdlib>

#include "tests/programs/scenario.hpp"

namespace {

[[gnu::constructor]] void on_load() {
  if (std::getenv("CALL_WHILE_LOADING") != nullptr) updraft::test::multiply_and_transform(1);
}

}  // namespace
