// The sums behind LAPACK's checks. A NaN survives each of them, or becomes an infinity.

#include "core/number.hpp"
#include "gpu_backend/flat_launch.hpp"
#include "gpu_backend/kernels.hpp"

namespace updraft {
namespace {

struct TwoSums {
  double first;
  double second;
};

__device__ TwoSums add(TwoSums x, TwoSums y) { return {x.first + y.first, x.second + y.second}; }

__device__ TwoSums larger(TwoSums x, TwoSums y) {
  const auto of = [](double own, double other) {
    return std::isnan(other) ? HUGE_VAL : std::fmax(own, other);
  };
  return {of(x.first, y.first), of(x.second, y.second)};
}

/// Combines what the threads of a block have. Only the first thread gets the result.
template <TwoSums Combine(TwoSums, TwoSums)>
__device__ TwoSums over_block(TwoSums own) {
  __shared__ TwoSums all[flat_block];
  for (unsigned half = flat_block / 2; half > 0; half /= 2) {
    all[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < half) own = Combine(own, all[threadIdx.x + half]);
    __syncthreads();
  }
  return own;
}

/// The size of the block's column, and the square of its length.
template <class T>
__device__ TwoSums measure_column(const KernelMatrix<T>& data, const Triangle& part) {
  TwoSums sums{};
  for (Index i = threadIdx.x; i < data.rows; i += flat_block) {
    if (!is_within(part, i, blockIdx.x)) continue;
    const Complex<double> value = as_complex(data(i, blockIdx.x));
    sums.first += std::fabs(value.real) + std::fabs(value.imag);
    sums.second += square_of(value);
  }
  return over_block<add>(sums);
}

__device__ void raise_to(std::uint64_t& word, std::uint64_t value) {
  atomicMax(reinterpret_cast<unsigned long long*>(&word), static_cast<unsigned long long>(value));
}

template <class T>
struct CheckArguments {
  KernelMatrix<T> data;
  Triangle part;
  double least_pivot;
  Findings* findings;
};

template <class T>
__global__ void check_kernel(CheckArguments<T> check) {
  const Index j = blockIdx.x;
  const auto [size, square] = measure_column(check.data, check.part);
  if (threadIdx.x != 0 || size == 0) return;
  std::uint64_t bits = 0;
  memcpy(&bits, &size, sizeof bits);
  raise_to(check.findings->largest_size, bits);
  raise_to(check.findings->smallest_size_inverted, ~bits);
  if (j < check.data.rows && check.least_pivot > 0 &&
      square_of(as_complex(check.data(j, j))) < check.least_pivot * check.least_pivot * square)
    check.findings->weak_pivot = 1;
}

template <class T>
struct ReflectorArguments {
  KernelMatrix<T> a;
  const T* factors;
  double tolerance;
  int* has_failed;
};

template <class T>
__global__ void reflector_kernel(ReflectorArguments<T> check) {
  const double square = 1 + measure_column(check.a, {Uplo::lower, false, 1}).second;
  const Complex<double> factor = as_complex(check.factors[blockIdx.x]);
  if (threadIdx.x == 0 &&
      !(std::fabs(2 * factor.real - square_of(factor) * square) <= check.tolerance))
    *check.has_failed = 1;
}

template <class T>
struct CompareArguments {
  KernelMatrix<T> actual;
  KernelMatrix<T> expected;
  Triangle part;
  LongestRows* rows;
};

template <class T>
__global__ void compare_kernel(CompareArguments<T> op) {
  TwoSums longest{};
  for (Index i = item_of_thread(); i < op.actual.rows; i += LongestRows::blocks * flat_block) {
    TwoSums row{};
    for (Index j = 0; j < op.actual.columns; ++j) {
      if (!is_within(op.part, i, j)) continue;
      const Complex<double> expected = as_complex(op.expected(i, j));
      row = add(row, {square_of(as_complex(op.actual(i, j)) + -expected), square_of(expected)});
    }
    longest = larger(longest, row);
  }
  longest = over_block<larger>(longest);
  if (threadIdx.x != 0) return;
  op.rows->difference[blockIdx.x] = longest.first;
  op.rows->expected[blockIdx.x] = longest.second;
}

}  // namespace

cudaError_t launch(const Check& check, Findings* findings, cudaStream_t stream) {
  return with_element_type(check.data.precision, [&](auto zero) {
    using T = decltype(for_kernel(zero));
    return launch_flat(
        check_kernel<T>,
        CheckArguments<T>{KernelMatrix<T>(check.data), check.part, check.least_pivot, findings},
        check.data.columns() * flat_block, stream);
  });
}

cudaError_t launch(const CheckReflectors& check, int* has_failed, cudaStream_t stream) {
  return with_element_type(check.a.precision, [&](auto zero) {
    using T = decltype(for_kernel(zero));
    return launch_flat(
        reflector_kernel<T>,
        ReflectorArguments<T>{KernelMatrix<T>(check.a), pointer_to<T>(check.factors.address),
                              check.tolerance, has_failed},
        check.factors.rows() * flat_block, stream);
  });
}

cudaError_t launch(const Compare& op, LongestRows* rows, cudaStream_t stream) {
  return with_element_type(op.actual.precision, [&](auto zero) {
    using T = decltype(for_kernel(zero));
    return launch_flat(compare_kernel<T>,
                       CompareArguments<T>{KernelMatrix<T>(op.actual), KernelMatrix<T>(op.expected),
                                           op.part, rows},
                       LongestRows::blocks * flat_block, stream);
  });
}

}  // namespace updraft
