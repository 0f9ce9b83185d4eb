#pragma once

// All of the kernels, and how a call to one crosses to a device as plain data.

#include <tuple>

#include "core/lapack/kernels/arrangement.hpp"
#include "core/lapack/kernels/balancing.hpp"
#include "core/lapack/kernels/bunch_kaufman.hpp"
#include "core/lapack/kernels/condition.hpp"
#include "core/lapack/kernels/counting.hpp"
#include "core/lapack/kernels/eigenpairs.hpp"
#include "core/lapack/kernels/hessenberg.hpp"
#include "core/lapack/kernels/polar.hpp"
#include "core/lapack/kernels/reflectors.hpp"
#include "core/lapack/kernels/stacks.hpp"
#include "core/lapack/kernels/wrappers.hpp"

namespace updraft::kernels {

template <class... Kernels>
struct KernelList {
  template <class Wanted>
  static constexpr int number_of() {
    static_assert((std::is_same_v<Wanted, Kernels> || ...));
    int number = 0;
    static_cast<void>(((++number, std::is_same_v<Wanted, Kernels>) || ...));
    return number;
  }

  /// Calls `visit` with the kernel that has this number.
  template <class Visit>
  static void with(int number, Visit visit) {
    ((number == number_of<Kernels>() ? visit(Kernels{}) : void()), ...);
  }
};

/// Their order is part of the seam in core/device.hpp.
using All = KernelList<
    Reverse, PickColumns, PickRows, MakeComplex, MeasureColumns, StartBlockTriangle,
    ChoosePivotColumns, VerifyPivotColumns, RequireWholeDiagonal, ReflectAsLinpack, StoreAsLinpack,
    CountSingularValues, DivideBySingularValues, EstimateRank, CountInInterval, DivideByNorm,
    TakeSignsOfR, ListSingularValues, FactorisePanel, ReversePivots, ReadBlocks, UnpackFactor,
    ApplyBlocks, RequireSoundBlocks, Balance, MeasureOneNorm, UnpackEigenpairs, VerifyResiduals,
    VerifyTrace, VerifySchurForm, ReduceToHessenberg, SolveShifted, StoreEigenvectors, MakeDouble,
    MakeSingle, NumberRows, ListSignedPivots, SumMagnitudes, KeepSigns, MarkPeaks, RequireCondition,
    EliminateEach, CholeskyOfEach, SumMagnitudesOfTriangle, FillTrialVector, StoreCondition>;

/// How many teams run a kernel, and how many times.
struct Grid {
  Index teams = 1;
  Index rounds = 1;
};

inline Grid by_columns(const View& matrix) { return {matrix.columns()}; }

/// The arguments are views and numbers, in the order of the kernel's parameters.
template <class AnyKernel, class... Arguments>
KernelCall kernel_call(Grid grid, const Arguments&... arguments) {
  KernelCall call{All::number_of<AnyKernel>(), AnyKernel::judges, grid.teams, grid.rounds};
  std::size_t arrays = 0;
  std::size_t numbers = 0;
  const auto add = [&]<class Argument>(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, View>) {
      call.arrays.at(arrays++) = argument;
    } else {
      call.numbers.at(numbers++) = static_cast<double>(argument);
    }
  };
  (add(arguments), ...);
  return call;
}

template <class Function>
struct ParametersOf;

template <class Team, class... Parameters>
struct ParametersOf<void(const Team&, Parameters...)> {
  static std::tuple<Parameters...> read(const KernelCall& call) {
    std::size_t arrays = 0;
    std::size_t numbers = 0;
    const auto next = [&]<class Parameter>(std::type_identity<Parameter>) {
      if constexpr (std::is_arithmetic_v<Parameter>) {
        return static_cast<Parameter>(call.numbers[numbers++]);
      } else {
        return Parameter(call.arrays[arrays++]);
      }
    };
    // Braces keep the order of evaluation.
    return {next(std::type_identity<Parameters>{})...};
  }
};

/// Calls `start(kernel, zero of the element type, parameters...)`.
template <class Team, class Start>
void with_parameters(const KernelCall& call, Start start) {
  All::with(call.number, [&](auto kernel) {
    with_element_type(call.arrays[0].precision, [&](auto zero) {
      using T = decltype(for_kernel(zero));
      using Run = std::remove_reference_t<decltype(decltype(kernel)::template run<T, Team>)>;
      std::apply([&](auto... parameters) { start(kernel, T{}, parameters...); },
                 ParametersOf<Run>::read(call));
    });
  });
}

}  // namespace updraft::kernels
