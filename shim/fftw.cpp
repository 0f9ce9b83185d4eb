// The exported FFTW functions. Planners return FFTW's own plan, so everything that is not exported
// here keeps working on it, and a plan from any other planner passes straight through.

#include "core/foreign_call.hpp"
#include "core/host_program.hpp"
#include "cpu_fallback/fftw_symbol.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/export.hpp"
#include "shim/fft_arguments.hpp"

namespace updraft {
namespace {

/// Some builds of FFTW reach one planner from another through our exports. Each then records the
/// same transform, and the outermost stands.
template <class... Shape>
void* recorded(void* plan, const DftArguments& arguments, Shape... shape) {
  if (plan == nullptr) return nullptr;
  const ThreadStateGuard guard;
  record_plan(plan, describe(arguments, shape...), {arguments.is_measured(), fftw_planner_threads});
  return plan;
}

template <std::size_t Rank>
void* recorded_basic(void* plan, const DftArguments& arguments, std::array<int, Rank> extents) {
  return recorded(plan, arguments, int{Rank}, extents.data());
}

[[gnu::noinline]] bool offloaded(const void* plan, Precision precision,
                                 std::optional<FftArrays> arrays) {
  const ThreadStateGuard guard;
  return offer(plan, precision, arrays);
}

inline void execute(void* routine, Precision precision, void* plan) {
  if (passes_unexamined(plan) || !offloaded(plan, precision, std::nullopt))
    call<void>(routine, plan);
}

inline void execute(void* routine, Precision precision, void* plan, void* in, void* out) {
  if (passes_unexamined(plan) ||
      !offloaded(plan, precision, FftArrays{address_of(in), address_of(out)})) {
    call<void>(routine, plan, in, out);
  }
}

/// The record goes first, since FFTW may hand out the address again at once.
void destroy(void* routine, void* plan) {
  forget_plan(plan);
  call<void>(routine, plan);
}

}  // namespace

// The function of this name in the caller's FFTW.
#define UPDRAFT_FFTW(precision, name)                     \
  [](const void* caller) {                                \
    static constinit FftwSymbol symbol(precision, #name); \
    return symbol.resolve(caller);                        \
  }(UPDRAFT_CALLER)

// Fortran's destroy is here because some builds of FFTW bypass the C name, which would leave a
// stale record for the next plan at that address.
#define UPDRAFT_FFTW_FAMILY(prefix, fortran_prefix, P)                                             \
  UPDRAFT_EXPORT void* prefix##plan_dft_1d(int n, void* in, void* out, int sign, unsigned flags) { \
    return recorded_basic(                                                                         \
        call<void*>(UPDRAFT_FFTW(P, prefix##plan_dft_1d), n, in, out, sign, flags),                \
        {P, in, out, sign, flags}, std::array{n});                                                 \
  }                                                                                                \
  UPDRAFT_EXPORT void* prefix##plan_dft_2d(int n0, int n1, void* in, void* out, int sign,          \
                                           unsigned flags) {                                       \
    return recorded_basic(                                                                         \
        call<void*>(UPDRAFT_FFTW(P, prefix##plan_dft_2d), n0, n1, in, out, sign, flags),           \
        {P, in, out, sign, flags}, std::array{n0, n1});                                            \
  }                                                                                                \
  UPDRAFT_EXPORT void* prefix##plan_dft_3d(int n0, int n1, int n2, void* in, void* out, int sign,  \
                                           unsigned flags) {                                       \
    return recorded_basic(                                                                         \
        call<void*>(UPDRAFT_FFTW(P, prefix##plan_dft_3d), n0, n1, n2, in, out, sign, flags),       \
        {P, in, out, sign, flags}, std::array{n0, n1, n2});                                        \
  }                                                                                                \
  UPDRAFT_EXPORT void* prefix##plan_dft(int rank, const int* n, void* in, void* out, int sign,     \
                                        unsigned flags) {                                          \
    return recorded(call<void*>(UPDRAFT_FFTW(P, prefix##plan_dft), rank, n, in, out, sign, flags), \
                    {P, in, out, sign, flags}, rank, n);                                           \
  }                                                                                                \
  UPDRAFT_EXPORT void* prefix##plan_many_dft(                                                      \
      int rank, const int* n, int batch, void* in, const int* inembed, int istride, int idist,     \
      void* out, const int* onembed, int ostride, int odist, int sign, unsigned flags) {           \
    return recorded(                                                                               \
        call<void*>(UPDRAFT_FFTW(P, prefix##plan_many_dft), rank, n, batch, in, inembed, istride,  \
                    idist, out, onembed, ostride, odist, sign, flags),                             \
        {P, in, out, sign, flags}, rank, n, batch, Embedding{inembed, istride, idist},             \
        Embedding{onembed, ostride, odist});                                                       \
  }                                                                                                \
  UPDRAFT_FFTW_GURU(prefix##plan_guru_dft, int, P)                                                 \
  UPDRAFT_FFTW_GURU(prefix##plan_guru64_dft, Index, P)                                             \
  UPDRAFT_EXPORT void prefix##execute(void* plan) {                                                \
    execute(UPDRAFT_FFTW(P, prefix##execute), P, plan);                                            \
  }                                                                                                \
  UPDRAFT_EXPORT void prefix##execute_dft(void* plan, void* in, void* out) {                       \
    execute(UPDRAFT_FFTW(P, prefix##execute_dft), P, plan, in, out);                               \
  }                                                                                                \
  UPDRAFT_EXPORT void prefix##destroy_plan(void* plan) {                                           \
    destroy(UPDRAFT_FFTW(P, prefix##destroy_plan), plan);                                          \
  }                                                                                                \
  UPDRAFT_EXPORT void fortran_prefix##destroy_plan_(void* const* plan) {                           \
    destroy(UPDRAFT_FFTW(P, prefix##destroy_plan), *plan);                                         \
  }                                                                                                \
  UPDRAFT_EXPORT void fortran_prefix##destroy_plan__(void* const* plan) {                          \
    destroy(UPDRAFT_FFTW(P, prefix##destroy_plan), *plan);                                         \
  }

#define UPDRAFT_FFTW_GURU(name, Integer, P)                                                     \
  UPDRAFT_EXPORT void* name(int rank, const GuruAxis<Integer>* axes, int batch_rank,            \
                            const GuruAxis<Integer>* batch_axes, void* in, void* out, int sign, \
                            unsigned flags) {                                                   \
    return recorded(call<void*>(UPDRAFT_FFTW(P, name), rank, axes, batch_rank, batch_axes, in,  \
                                out, sign, flags),                                              \
                    {P, in, out, sign, flags}, rank, axes, batch_rank, batch_axes);             \
  }

UPDRAFT_FFTW_FAMILY(fftw_, dfftw_, Precision::z)
UPDRAFT_FFTW_FAMILY(fftwf_, sfftw_, Precision::c)

}  // namespace updraft
