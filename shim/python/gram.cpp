// Stands before the inner loops of numpy.matmul. For a matrix times its own transpose they call
// syrk, and then mirror the triangle on one thread.

#include "core/lapack/wrappers/wrapper.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/abi/reentry.hpp"
#include "shim/python/wrapped_call.hpp"

namespace updraft {
namespace {

/// Those of a generalised ufunc with the signature (m, k), (k, n) -> (m, n). Steps are in bytes.
struct Extents {
  Index stack, m, k, n;
};
struct Strides {
  std::array<Index, 3> stack;
  Index a_m, a_k, b_k, b_n, c_m, c_n;
};
using Loop = void(const Address* arrays, const Extents*, const Strides*, void* data);

constinit std::array<Loop*, precision_letters.size()> originals{};

/// With longer sums, the mirroring costs less than syrk gains by sending A while it multiplies.
constexpr Index most_terms_by_order = 4;

bool is_large_gram(const Address* arrays, const Extents& extents, const Strides& strides) {
  return arrays[0] == arrays[1] && extents.stack == 1 && extents.m == extents.n &&
         strides.a_m == strides.b_n && strides.a_k == strides.b_k && extents.m > 1 &&
         extents.k > 1 && extents.k <= most_terms_by_order * extents.m &&
         static_cast<std::uint64_t>(extents.m * extents.m) >= detail::least_wrapped_elements;
}

bool offer_gram(Precision precision, const Address* arrays, const Extents& extents,
                const Strides& strides) {
  const Index size = element_bytes(precision);
  if ((strides.a_m | strides.a_k | strides.c_m | strides.c_n) % size != 0) return false;
  const auto matrix = [&](Address address, Index down, Index columns, Index across) {
    return View{address, precision, 2, {{{extents.m, down / size}, {columns, across / size}}}};
  };
  const View c = matrix(arrays[2], strides.c_m, extents.n, strides.c_n);
  if (!c.has_distinct_elements()) return false;
  static constinit std::atomic<const CpuTraits*> cpu = nullptr;
  if (cpu == nullptr) cpu = describe_cpu(reinterpret_cast<void*>(originals[0]));
  return offer_wrapped({.routine = {Operation::syrk, precision},
                        .a = matrix(arrays[0], strides.a_m, extents.k, strides.a_k),
                        .extras = {c, no_array, no_array},
                        .wrapper = &wrappers::gram},
                       cpu);
}

template <Precision P>
void multiply(const Address* arrays, const Extents* extents, const Strides* strides, void* data) {
  Loop* const original = originals[static_cast<int>(P)];
  if (!is_large_gram(arrays, *extents, *strides) || inside_cpu_library)
    return original(arrays, extents, strides, data);
  if (offer_gram(P, arrays, *extents, *strides)) return;
  original(arrays, extents, strides, data);
  conclude_wrapped();
}

}  // namespace
}  // namespace updraft

using namespace updraft;

extern "C" {
#pragma GCC visibility push(default)

/// Gives the loop for a precision, and says where the one that it displaces must be stored.
/// Null once one has been, since the loop would then call itself.
void* updraft_python_gram_loop(int precision, void** place_of_original) {
  constexpr std::array loops{multiply<Precision::s>, multiply<Precision::d>, multiply<Precision::c>,
                             multiply<Precision::z>};
  if (originals[precision] != nullptr) return nullptr;
  *place_of_original = static_cast<void*>(&originals[precision]);
  return reinterpret_cast<void*>(loops[precision]);
}

#pragma GCC visibility pop
}
