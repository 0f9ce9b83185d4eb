#pragma once

// The raw arguments of each way to call gemm. Integers are passed on as whole 64-bit words, so a
// call reaches the CPU library unchanged whichever width that was built for.
//
// A spelling can tell if it `is_small`, `read` itself at a given integer width, and pass itself, or
// the part of itself that writes one block of C, to the CPU library's routine of the same name.

#include <bit>

#include "cpu_fallback/blas_symbol.hpp"
#include "dispatch/dispatch.hpp"
#include "shim/export.hpp"
#include "shim/gemm_arguments.hpp"

namespace updraft {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == sizeof(Index),
              "a 32-bit integer must be the start of a 64-bit one");

template <class Code>
std::optional<Transpose> transpose_from(Code code, Code none, Code plain, Code conjugate) {
  if (code == none) return Transpose::none;
  if (code == plain) return Transpose::plain;
  if (code == conjugate) return Transpose::conjugate;
  return std::nullopt;
}

template <Precision P>
struct FortranGemm {
  static constexpr Precision precision = P;

  const char* transa;
  const char* transb;
  const void* m;
  const void* n;
  const void* k;
  const ElementOf<P>* alpha;
  const void* a;
  const void* lda;
  const void* b;
  const void* ldb;
  const ElementOf<P>* beta;
  void* c;
  const void* ldc;
  std::size_t transa_length;  // Junk if the caller is C, so passed on but never read.
  std::size_t transb_length;

  bool is_small() const {
    const auto low = [](const void* size) { return *static_cast<const std::uint32_t*>(size); };
    return passes_unexamined(low(m), low(n), low(k));
  }

  std::optional<GemmArguments> read(IntegerWidth width) const {
    const auto integer = [&](const void* value) -> Index {
      if (width == IntegerWidth::bits64) return *static_cast<const std::int64_t*>(value);
      return *static_cast<const std::int32_t*>(value);
    };
    const auto flag = [](const char* text) {
      return transpose_from<int>(*text & ~('a' - 'A'), 'N', 'T', 'C');
    };
    return GemmArguments{P,
                         false,
                         flag(transa),
                         flag(transb),
                         integer(m),
                         integer(n),
                         integer(k),
                         Scalar(*alpha),
                         {a, integer(lda)},
                         {b, integer(ldb)},
                         Scalar(*beta),
                         {c, integer(ldc)}};
  }

  void pass_to(void* routine) const {
    call<void>(routine, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, transa_length,
               transb_length);
  }

  void pass_part_to(void* routine, const Gemm& part) const {
    const Index rows = part.m();
    const Index columns = part.n();
    call<void>(routine, transa, transb, &rows, &columns, k, alpha,
               pointer_to(part.a.stored.address), lda, pointer_to(part.b.stored.address), ldb, beta,
               pointer_to(part.c.address), ldc, transa_length, transb_length);
  }
};

/// CBLAS passes real scalars by value and complex ones by address.
template <Precision P>
using CblasScalar = std::conditional_t<is_complex(P), const ElementOf<P>*, ElementOf<P>>;

template <Precision P>
struct CblasGemm {
  static constexpr Precision precision = P;
  static constexpr int row_major = 101;
  static constexpr int column_major = 102;

  int layout;
  int transa;
  int transb;
  Index m;
  Index n;
  Index k;
  CblasScalar<P> alpha;
  const void* a;
  Index lda;
  const void* b;
  Index ldb;
  CblasScalar<P> beta;
  void* c;
  Index ldc;

  bool is_small() const {
    const auto low = [](Index size) { return static_cast<std::uint32_t>(size); };
    return passes_unexamined(low(m), low(n), low(k));
  }

  std::optional<GemmArguments> read(IntegerWidth width) const {
    if (layout != row_major && layout != column_major) return std::nullopt;
    const auto integer = [&](Index word) -> Index {
      return width == IntegerWidth::bits64 ? word : static_cast<std::int32_t>(word);
    };
    const auto flag = [](int code) { return transpose_from(code, 111, 112, 113); };
    const auto scalar = [](CblasScalar<P> value) {
      if constexpr (is_complex(P)) {
        return Scalar(*value);
      } else {
        return Scalar(value);
      }
    };
    return GemmArguments{P,
                         layout == row_major,
                         flag(transa),
                         flag(transb),
                         integer(m),
                         integer(n),
                         integer(k),
                         scalar(alpha),
                         {a, integer(lda)},
                         {b, integer(ldb)},
                         scalar(beta),
                         {c, integer(ldc)}};
  }

  void pass_to(void* routine) const {
    call<void>(routine, layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  }

  void pass_part_to(void* routine, const Gemm& part) const {
    const bool swapped = layout == row_major;
    call<void>(routine, column_major, swapped ? transb : transa, swapped ? transa : transb,
               part.m(), part.n(), k, alpha, pointer_to(part.a.stored.address), part.a.stored.ld(),
               pointer_to(part.b.stored.address), part.b.stored.ld(), beta,
               pointer_to(part.c.address), ldc);
  }
};

}  // namespace updraft
