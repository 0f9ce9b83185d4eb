#include "tests/programs/scenario.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "tests/programs/blas_caller.hpp"

namespace updraft::test {
namespace {

std::map<std::string, std::function<void()>>& scenarios() {
  static std::map<std::string, std::function<void()>> all;
  return all;
}

}  // namespace

Scenario::Scenario(const char* name, std::function<void()> body) {
  scenarios()[name] = std::move(body);
}

void expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "not so: %s\n", what);
  std::_Exit(1);
}

void multiply_and_transform(unsigned seed) {
  Random random(seed);
  compute({random, Precision::d, 40, 30, 20}, Interface::cblas_column_major);
  FftCase transforms(random, Precision::z, 1, {64, 5}, true);
  transform(transforms);
}

}  // namespace updraft::test

void run_scenario(const char* name) { updraft::test::scenarios().at(name)(); }
