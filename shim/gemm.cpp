// The exported gemm routines.

#include "core/host_program.hpp"
#include "shim/gemm_spellings.hpp"

namespace updraft {
namespace {

/// Set while the CPU library has a call that was already offered and counted. Reference CBLAS, for
/// one, passes it on to the Fortran name, which is ours.
constinit thread_local bool inside_cpu_library = false;

template <class Call>
void in_cpu_library(Call pass_on) {
  inside_cpu_library = true;
  pass_on();
  inside_cpu_library = false;
}

enum class Verdict : std::uint8_t { done, declined, not_offered };

/// Kept out of line, so that no frame of ours has clean-up to do while the CPU library runs: the
/// program's xerbla may throw or jump over them.
template <class Spelling>
[[gnu::noinline]] Verdict offer_call(const BlasFunction& cpu, const Spelling& raw) {
  const ThreadStateGuard guard;
  const auto arguments = cpu.width != IntegerWidth::unknown ? raw.read(cpu.width) : std::nullopt;
  const auto gemm = arguments ? describe(*arguments) : std::nullopt;
  if (!gemm) {
    count_cpu_call(gemm_routine(Spelling::precision));
    return Verdict::not_offered;
  }
  const auto finish = [&](const View& part) {
    in_cpu_library([&] { raw.pass_part_to(cpu.address, gemm->block(part)); });
  };
  return offer(*gemm, cpu.threads(), std::ref(finish)) ? Verdict::done : Verdict::declined;
}

template <class Spelling>
[[gnu::noinline]] void examine(BlasSymbol& symbol, const void* caller, const Spelling& raw) {
  const BlasFunction cpu = symbol.resolve(caller);
  const Verdict verdict = inside_cpu_library ? Verdict::not_offered : offer_call(cpu, raw);
  if (verdict == Verdict::not_offered) raw.pass_to(cpu.address);
  if (verdict == Verdict::declined) in_cpu_library([&] { raw.pass_to(cpu.address); });
}

template <class Spelling, class... Arguments>
[[gnu::always_inline]] inline void serve(BlasSymbol& symbol, const void* caller,
                                         Arguments... arguments) {
  const BlasFunction* cpu = symbol.known(caller);
  if (cpu != nullptr && Spelling{arguments...}.is_small()) [[likely]] {
    call<void>(cpu->address, arguments...);
  } else {
    examine(symbol, caller, Spelling{arguments...});
  }
}

}  // namespace

#define UPDRAFT_GEMM(letter)                                                                      \
  UPDRAFT_EXPORT void letter##gemm_(                                                              \
      const char* transa, const char* transb, const void* m, const void* n, const void* k,        \
      const ElementOf<Precision::letter>* alpha, const void* a, const void* lda, const void* b,   \
      const void* ldb, const ElementOf<Precision::letter>* beta, void* c, const void* ldc,        \
      std::size_t transa_length, std::size_t transb_length) {                                     \
    static constinit BlasSymbol symbol = blas_symbol(#letter "gemm_");                            \
    serve<FortranGemm<Precision::letter>>(symbol, UPDRAFT_CALLER, transa, transb, m, n, k, alpha, \
                                          a, lda, b, ldb, beta, c, ldc, transa_length,            \
                                          transb_length);                                         \
  }                                                                                               \
  UPDRAFT_EXPORT void cblas_##letter##gemm(                                                       \
      int layout, int transa, int transb, Index m, Index n, Index k,                              \
      CblasScalar<Precision::letter> alpha, const void* a, Index lda, const void* b, Index ldb,   \
      CblasScalar<Precision::letter> beta, void* c, Index ldc) {                                  \
    static constinit BlasSymbol symbol = blas_symbol("cblas_" #letter "gemm");                    \
    serve<CblasGemm<Precision::letter>>(symbol, UPDRAFT_CALLER, layout, transa, transb, m, n, k,  \
                                        alpha, a, lda, b, ldb, beta, c, ldc);                     \
  }

UPDRAFT_GEMM(s)
UPDRAFT_GEMM(d)
UPDRAFT_GEMM(c)
UPDRAFT_GEMM(z)

}  // namespace updraft
