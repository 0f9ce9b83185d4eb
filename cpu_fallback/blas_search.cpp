#include "cpu_fallback/blas_search.hpp"

#include <atomic>
#include <filesystem>

#include "core/messages.hpp"

namespace updraft {
namespace {

constexpr DefaultLibraries default_libraries{"libopenblas.so.0", "libblas.so.3"};
constexpr DefaultLibraries default_lapacks{"libopenblas.so.0", "liblapack.so.3"};

void* ignore_named_library(const std::string& path, const char* reason) {
  static constinit std::atomic<bool> warned = false;
  if (!warned.exchange(true)) warn("ignoring the CPU BLAS %s: %s", path.c_str(), reason);
  return nullptr;
}

/// The function in the library that the user named, if that can stand in for `displaced`.
void* find_in_named_library(const std::string& name, const Spelling& spelling,
                            const void* displaced, const BlasPreferences& preferences) {
  if (preferences.library.empty()) return nullptr;
  const std::string path(preferences.library);
  void* address = load_symbol(name.c_str(), path.c_str());
  if (address == nullptr) {
    const bool is_blas = load_symbol("dgemm_", path.c_str()) != nullptr ||
                         load_symbol("dgemm_64_", path.c_str()) != nullptr;
    return is_blas ? nullptr
                   : ignore_named_library(path, "it is not a CPU BLAS library that loads");
  }
  if (displaced != nullptr &&
      integer_width_of(address, spelling) != integer_width_of(displaced, spelling)) {
    return ignore_named_library(path, "its integers differ in width from the program's");
  }
  return address;
}

Provider preferred_to(Provider displaced, const std::string& name, const Spelling& spelling,
                      const BlasPreferences& preferences) {
  void* named = find_in_named_library(name, spelling, displaced.address, preferences);
  return {named != nullptr ? named : displaced.address, displaced.validity};
}

/// For a caller that has no library of its own.
void* find_any(const std::string& name, const Spelling& spelling, const void* caller,
               const DefaultLibraries& defaults,
               const std::function<IntegerWidth(void*)>& width_of) {
  // A library that the caller never chose must be a whole one: the wheels' have stray plain names.
  const bool wants_32_bits = !spelling.promises_64_bits() && links_to_updraft(caller);
  void* address = find_loaded_symbol(name.c_str(), [&](void* candidate) {
    const IntegerWidth width = width_of(candidate);
    return wants_32_bits ? width == IntegerWidth::bits32 : width != IntegerWidth::unknown;
  });
  // The default libraries have only the plain names, so loading them for others would be waste.
  const bool may_load = address == nullptr && spelling == spelling.plain();
  return may_load ? load_symbol(name.c_str(), defaults) : address;
}

Provider search(const std::string& name, const Spelling& spelling, const void* caller,
                const BlasPreferences& preferences) {
  const Provider provider =
      preferred_to(find_displaced_symbol(name.c_str(), caller), name, spelling, preferences);
  if (provider.address != nullptr) return provider;
  return {find_any(name, spelling, caller, default_libraries,
                   [&](void* candidate) { return integer_width_of(candidate, spelling); })};
}

/// What the library of `function`, or the BLAS that it depends on, says of itself.
CpuTraits traits_of(const void* function, IntegerWidth width, const Spelling& spelling,
                    const BlasPreferences& preferences) {
  std::error_code no_such_file;
  return {width != IntegerWidth::unknown ? width : preferences.width_if_undetected,
          {!preferences.calibrated_library.empty() &&
               std::filesystem::equivalent(preferences.calibrated_library,
                                           file_defining(spelling.of("dgemm").c_str(), function),
                                           no_such_file),
           is_openblas(function, spelling)},
          thread_counter_of(function, spelling)};
}

}  // namespace

Provider find_blas_function(const std::string& name, const void* caller,
                            const BlasPreferences& preferences) {
  const Provider provider = search(name, plain_fortran, caller, preferences);
  if (provider.address == nullptr) report_missing(name.c_str(), default_libraries);
  return provider;
}

void* find_default_dgemm(const BlasPreferences& preferences) {
  void* named = find_in_named_library("dgemm_", plain_fortran, nullptr, preferences);
  return named != nullptr ? named : load_symbol("dgemm_", default_libraries);
}

Level3Provider find_level3_provider(const RoutineName& name, const void* caller,
                                    const BlasPreferences& preferences) {
  const std::string text = name.text();
  RoutineName gemm_name{name.spelling, {Operation::gemm, name.routine.precision}};
  Level3Provider provider;
  void* gemm = nullptr;
  const Provider displaced = find_displaced_symbol(text.c_str(), caller);
  if (displaced.address != nullptr) {
    provider.routine = preferred_to(displaced, text, name.spelling, preferences);
    gemm = find_sibling_symbol(gemm_name.text().c_str(), provider.routine.address);
    if (gemm == nullptr) return provider;
  } else {
    // Only a library with this spelling's gemm is trusted: NumPy's has a stray dgemm_batch_.
    const Provider anchor = search(gemm_name.text(), name.spelling, caller, preferences);
    gemm = anchor.address;
    provider.routine = {find_sibling_symbol(text.c_str(), gemm),
                        std::min(anchor.validity, Validity::this_caller)};
  }
  if (gemm == nullptr) {
    gemm_name.spelling = name.spelling.plain();
    const Provider anchor = find_blas_function(gemm_name.text(), caller, preferences);
    gemm = anchor.address;
    provider.routine.validity = std::min(anchor.validity, Validity::this_caller);
  }

  provider.traits =
      traits_of(gemm, integer_width_of(gemm, gemm_name.spelling), gemm_name.spelling, preferences);
  IntegerWidth& width = provider.traits.width;
  provider.gemm = {gemm, name.spelling.is_cblas(), width};
  if (gemm_name.spelling != name.spelling) {
    width = name.spelling.promises_64_bits() ? IntegerWidth::bits64 : IntegerWidth::bits32;
  }
  if (provider.routine.address == nullptr && width == IntegerWidth::unknown) {
    report_missing(text.c_str(), default_libraries);
  }
  return provider;
}

LapackProvider find_lapack_provider(const RoutineName& name, const void* caller,
                                    const BlasPreferences& preferences) {
  const std::string text = name.text();
  const auto width_of = [&](void* function) { return integer_width_of_lapack(function, name); };
  Provider routine = find_displaced_symbol(text.c_str(), caller);
  if (routine.address == nullptr)
    routine = {find_in_named_library(text, name.spelling, nullptr, preferences)};
  if (routine.address == nullptr)
    routine = {find_any(text, name.spelling, caller, default_lapacks, width_of)};
  if (routine.address == nullptr && name.spelling != plain_fortran)
    give_up(127, "no CPU library provides %s; link to one that does, after -Wl,--no-as-needed",
            text.c_str());
  if (routine.address == nullptr) report_missing(text.c_str(), default_lapacks);
  return {routine,
          traits_of(routine.address, width_of(routine.address), name.spelling, preferences)};
}

}  // namespace updraft
