#include "tests/programs/fftw_caller.hpp"

#include <fftw3.h>

#include <algorithm>
#include <deque>
#include <tuple>

#include "core/fftw_codes.hpp"
#include "core/foreign_call.hpp"
#include "tests/programs/scenario.hpp"

namespace updraft::test {
namespace {

/// One call, with Fortran's integers passed by reference.
class Arguments {
 public:
  Arguments(const Fftw& fftw, Language language) : fftw_(fftw), language_(std::move(language)) {}

  bool is_fortran() const { return !language_.empty(); }

  void address(Address word) { words_.at(count_++) = word; }
  void plan(void* const& plan) {
    address(is_fortran() ? address_of(static_cast<const void*>(&plan)) : address_of(plan));
  }
  template <class Integer = int>
  void list(const std::vector<Index>& values) {
    auto& lists = std::get<std::deque<std::vector<Integer>>>(lists_);
    address(address_of(lists.emplace_back(values.begin(), values.end()).data()));
  }
  void integer(Index value) { is_fortran() ? list({value}) : address(value); }
  void arrays(const FftArrays& all) {
    for (int i = 0; i < all.form.arrays(); ++i) address(all.addresses[i]);
  }

  void* pass_to(const std::string& stem) const {
    const std::string prefix = is_double(fftw_.precision) ? (is_fortran() ? "dfftw_" : "fftw_")
                                                          : (is_fortran() ? "sfftw_" : "fftwf_");
    void* function = dlsym(fftw_.scope, (prefix + stem + language_).c_str());
    expect(function != nullptr, stem.c_str());
    return std::apply([&](auto... word) { return call<void*>(function, word...); }, words_);
  }

 private:
  Fftw fftw_;
  Language language_;
  std::array<Address, 14> words_{};
  std::size_t count_ = 0;
  std::tuple<std::deque<std::vector<int>>, std::deque<std::vector<Index>>> lists_;
};

std::string kind_of(const FftForm& form) {
  return std::string(form.split ? "split_" : "").append(Routine{form.operation}.stem());
}

/// The halved axis comes last in both languages.
void add_guru_axes(Arguments& arguments, std::vector<Dimension> axes, Planner planner) {
  std::ranges::reverse(axes);
  arguments.integer(std::ssize(axes));
  std::vector<Index> triples;
  for (const auto field : {&Dimension::extent, &Dimension::in_stride, &Dimension::out_stride}) {
    std::vector<Index> column(axes.size());
    std::ranges::transform(axes, column.begin(), field);
    if (arguments.is_fortran()) arguments.list(column);
  }
  for (const Dimension& axis : axes)
    triples.insert(triples.end(), {axis.extent, axis.in_stride, axis.out_stride});
  if (planner == Planner::guru64) {
    arguments.list<Index>(triples);
  } else if (!arguments.is_fortran()) {
    arguments.list(triples);
  }
}

void add_row_major(Arguments& arguments, const FftCase& problem, Planner planner) {
  const int rank = problem.recipe.rank;
  const std::vector<Dimension>& axes = problem.dimensions;
  const auto in_order = [&](std::vector<Index> fastest_first) {
    fastest_first.resize(rank);
    if (!arguments.is_fortran()) std::ranges::reverse(fastest_first);
    return fastest_first;
  };
  if (planner == Planner::fixed_rank) {
    for (const Index extent : in_order(problem.recipe.extents)) arguments.integer(extent);
  } else {
    arguments.integer(rank);
    arguments.list(in_order(problem.recipe.extents));
  }
  if (planner != Planner::advanced) return arguments.arrays(problem.arrays());

  arguments.integer(axes[rank].extent);
  for (const auto stride : {&Dimension::in_stride, &Dimension::out_stride}) {
    arguments.address(problem.arrays().addresses[stride == &Dimension::in_stride ? 0 : 1]);
    std::vector<Index> embedding = problem.recipe.extents;
    for (int axis = 0; axis + 1 < rank; ++axis)
      embedding[axis] = axes[axis + 1].*stride / axes[axis].*stride;
    const bool by_default =
        problem.recipe.layout == FftRecipe::Layout::dense && !arguments.is_fortran();
    by_default ? arguments.address(0) : arguments.list(in_order(embedding));
    arguments.integer(axes[0].*stride);
    arguments.integer(axes[rank].*stride);
  }
}

/// Fortran lists the fastest axis's first, even for the guru planner.
void add_kinds(Arguments& arguments, const FftRecipe& recipe, Planner planner) {
  std::vector<Index> codes(recipe.rank);
  std::ranges::transform(recipe.kinds, codes.begin(), fftw_code_of);
  if (!arguments.is_fortran()) std::ranges::reverse(codes);
  if (planner != Planner::fixed_rank) return arguments.list(codes);
  for (const Index code : codes) arguments.integer(code);
}

}  // namespace

Fftw Fftw::real(Precision precision) {
  return {precision, dlopen(is_double(precision) ? "libfftw3.so.3" : "libfftw3f.so.3", RTLD_LAZY)};
}

void* Fftw::plan(const FftCase& problem, Planner planner, const Language& language) const {
  const FftRecipe& recipe = problem.recipe;
  Arguments arguments(*this, language);
  void* fortran_plan = nullptr;
  if (arguments.is_fortran()) arguments.plan(fortran_plan);
  if (planner >= Planner::guru) {
    const auto first_loop = problem.dimensions.begin() + recipe.rank;
    add_guru_axes(arguments, {problem.dimensions.begin(), first_loop}, planner);
    add_guru_axes(arguments, {first_loop, problem.dimensions.end()}, planner);
    arguments.arrays(problem.arrays());
  } else {
    add_row_major(arguments, problem, planner);
  }
  if (recipe.form.is_real_to_real()) add_kinds(arguments, recipe, planner);
  if (recipe.form.operation == Operation::dft && !recipe.form.split)
    arguments.integer(problem.forward ? FFTW_FORWARD : FFTW_BACKWARD);
  arguments.integer(FFTW_ESTIMATE | FFTW_UNALIGNED);
  std::string stem = std::array{"plan_", "plan_", "plan_many_", "plan_guru_",
                                "plan_guru64_"}[static_cast<int>(planner)] +
                     kind_of(recipe.form);
  if (planner == Planner::fixed_rank)
    stem.append("_").append(std::to_string(recipe.rank)).append("d");
  void* plan = arguments.pass_to(stem);
  return arguments.is_fortran() ? fortran_plan : plan;
}

void Fftw::execute(void* plan, const Language& language) const {
  Arguments arguments(*this, language);
  arguments.plan(plan);
  arguments.pass_to("execute");
}

void Fftw::execute_on(const FftCase& problem, void* plan, const Language& language) const {
  Arguments arguments(*this, language);
  arguments.plan(plan);
  arguments.arrays(problem.arrays());
  arguments.pass_to("execute_" + kind_of(problem.recipe.form));
}

void Fftw::destroy(void* plan, const Language& language) const {
  Arguments arguments(*this, language);
  arguments.plan(plan);
  arguments.pass_to("destroy_plan");
}

bool transform(Random& random, FftCase problem, Planner planner, const Language& language) {
  const Fftw fftw{problem.recipe.precision};
  const Fftw real = Fftw::real(fftw.precision);
  const auto any_language = [&] { return languages[random.between(0, 2)]; };
  const bool may_spoil_input = problem.recipe.form.operation == Operation::dft_c2r ||
                               problem.recipe.siting != FftRecipe::Siting::apart;
  const FftCase other = problem;
  const FftCase reference = problem;
  const bool new_arrays = random.coin();
  void* plan = fftw.plan(new_arrays ? other : problem, planner, language);
  if (plan == nullptr) {
    expect(real.plan(problem, planner, language) == nullptr, "only FFTW refuses a plan");
    return false;
  }
  real.execute_on(reference, plan);
  expect(reference.is_right(may_spoil_input), "FFTW agrees with the definition");
  problem.take_answers_from(reference);
  new_arrays ? fftw.execute_on(problem, plan, any_language()) : fftw.execute(plan, any_language());
  fftw.destroy(plan, any_language());
  expect(problem.is_right(may_spoil_input), "the transform is FFTW's, and nothing else is written");
  expect(other.input_is_intact(), "the plan's own arrays are left alone");
  return true;
}

}  // namespace updraft::test
