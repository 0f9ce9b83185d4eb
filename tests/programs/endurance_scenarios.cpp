// Long and crowded lives.

#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "tests/programs/blas_caller.hpp"
#include "tests/programs/fftw_caller.hpp"
#include "tests/programs/scenario.hpp"

namespace updraft::test {
namespace {

Allocator& gpu_memory() { return allocator_for(std::getenv("UPDRAFT_BACKEND")); }

struct Footprint {
  Footprint() {
    std::ifstream("/proc/self/statm") >> resident >> resident;
    resident *= sysconf(_SC_PAGESIZE);
  }

  bool is_like(const Footprint& earlier) const {
    return device <= earlier.device + 2 * mebibyte && heap <= earlier.heap + mebibyte &&
           resident <= earlier.resident + 16 * mebibyte;
  }

  Index heap = static_cast<Index>(mallinfo2().uordblks + mallinfo2().hblkhd);
  Index device = gpu_memory().device_bytes_in_use();
  Index resident = 0;
};

/// A product of every kind, and as many transforms with their plans.
class Mixture {
 public:
  Mixture() {
    Random random(80);
    for (const Routine routine : routines_of(standard_operations))
      products_.push_back(BlasCase::any(random, routine, 24));
    while (transforms_.size() < products_.size()) {
      const FftCase problem(random, FftRecipe::any(random, 400));
      void* plan = Fftw{problem.recipe.precision}.plan(problem, Planner::guru);
      if (plan != nullptr) transforms_.emplace_back(problem, plan);
    }
  }

  void call(std::size_t turn) const {
    const std::size_t index = turn / 2 % products_.size();
    if (turn % 2 == 0) return compute(BlasCase(products_[index]), Interface::fortran);
    const FftCase problem = transforms_[index].first;
    Fftw{problem.recipe.precision}.execute_on(problem, transforms_[index].second);
    expect(problem.is_right(true), "the transform is right");
  }

 private:
  std::vector<BlasCase> products_;
  std::vector<std::pair<FftCase, void*>> transforms_;
};

const Scenario ten_thousand_calls("ten_thousand_calls", [] {
  const Mixture mixture;
  const auto from_eight_threads = [&](std::size_t calls) {
    std::array<std::jthread, 8> threads;
    for (std::size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] {
        for (std::size_t turn = 0; turn < calls / 8; ++turn) mixture.call(7 * i + turn);
      });
    }
  };
  from_eight_threads(2000);
  // An engine is set up when so many calls first overlap, which can be at any time. A leak shows in
  // every stretch, and that only in a few.
  Footprint early;
  Footprint late;
  for (int stretch = 0; stretch < 8; ++stretch) {
    early = late;
    from_eight_threads(8000);
    late = {};
    if (late.is_like(early)) break;
  }
  expect(early.device > 0 && late.is_like(early), "device memory, the heap and RSS are flat");
});

void work_while_recording(bool on_blocking_stream) {
  const std::vector<double> sent(1000, 3);
  std::vector<double> back(sent.size());
  const auto bytes = static_cast<Index>(sent.size() * sizeof(double));
  const Address held = gpu_memory().allocate(Memory::device, bytes);
  gpu_memory().copy(held, address_of(sent.data()), bytes);
  // The first pair of calls starts the GPUs, and the second finds them running.
  for (const unsigned seed : {1, 2})
    gpu_memory().while_recording(on_blocking_stream, [&] { multiply_and_transform(seed); });
  gpu_memory().copy(address_of(back.data()), held, bytes);
  expect(back == sent, "the program's own device memory is left alone");
  multiply_and_transform(3);
}

const Scenario beside_own_gpu_work("beside_own_gpu_work", [] { work_while_recording(false); });
const Scenario beside_blocking_stream("beside_blocking_stream", [] { work_while_recording(true); });

}  // namespace
}  // namespace updraft::test
