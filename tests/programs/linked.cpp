// Usage: linked SCENARIO. The scenarios and their libraries are linked in the usual way.

#include "tests/programs/scenario.hpp"

int main(int /*argc*/, char** argv) { run_scenario(argv[1]); }
