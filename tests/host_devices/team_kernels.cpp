// Runs the kernels of core/lapack/kernels/. Teams, and the turns of each loop, go backwards in
// every other round, so that a kernel which counts on their order gives wrong results.

#include "core/lapack/kernels/kernels.hpp"
#include "tests/host_devices/kernels.hpp"

namespace updraft::test {
namespace {

struct Team {
  const KernelCall& call;
  Status& verdict;
  Index own_round = 0;
  Index own_index = 0;

  Index index() const { return own_index; }
  Index count() const { return call.teams; }
  Index round() const { return own_round; }

  template <class Work>
  void for_each(Index begin, Index end, Work work) const {
    for (Index i = begin; i < end; ++i) work(own_round % 2 == 1 ? i : begin + end - 1 - i);
  }

  template <class Work>
  void once(Work work) const {
    work();
  }

  template <class Term>
  auto sum(Index begin, Index end, Term term) const {
    decltype(term(begin)) total{};
    for_each(begin, end, [&](Index i) { total = total + term(i); });
    return total;
  }

  template <class Size>
  kernels::Peak peak(Index begin, Index end, Size size) const {
    kernels::Peak best{-1, begin};
    for_each(begin, end, [&](Index i) { best = higher(best, kernels::peak_at(size(i), i)); });
    return best;
  }

  void conclude(Status::Code code, Range counted = {}) const {
    verdict = {.code = code, .counted = counted};
  }
};

}  // namespace

Status run_on_host(const KernelCall& call) {
  Status verdict;
  kernels::with_parameters<Team>(call, [&]<class Kernel, class T>(Kernel, T, auto... parameters) {
    for (Team team{call, verdict}; team.own_round < call.rounds; ++team.own_round) {
      team.for_each(0, call.teams, [&](Index index) {
        team.own_index = index;
        Kernel::template run<T>(team, parameters...);
      });
    }
  });
  return verdict;
}

}  // namespace updraft::test
