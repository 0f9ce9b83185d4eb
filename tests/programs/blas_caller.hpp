#pragma once

#include <span>
#include <string>

#include "tests/support/blas_case.hpp"

namespace updraft::test {

enum class Interface : std::uint8_t { fortran, cblas_column_major, cblas_row_major };
inline constexpr std::array<Interface, 3> interfaces{
    Interface::fortran, Interface::cblas_column_major, Interface::cblas_row_major};

/// A family of names: what stands around `dgemm` in each interface, and the width of integers.
struct Names {
  std::string prefix;
  std::string fortran_suffix = "_";
  std::string cblas_suffix;
  int integer_bits = 32;
};

/// Calls the cases' routine, which for all but gemm_batch takes one. The cases must have the
/// interface's layout. A strided batch has `count` products that share A and B and lie `stride`
/// elements apart.
void call_blas(std::span<const BlasArguments> cases, Interface interface, const Names& names = {},
               Index count = 1, Index stride = 0);

/// Calls the routine and checks the answer.
void compute(const BlasCase& problem, Interface interface, const Names& names = {});

}  // namespace updraft::test
