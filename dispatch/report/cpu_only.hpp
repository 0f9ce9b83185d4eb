#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <vector>

#include "core/precision.hpp"

namespace updraft {

/// A heavy routine of LAPACK that Updraft cannot offload, and only times for the report. Each is a
/// subroutine that takes all its arrays and numbers by reference.
struct CpuOnlyRoutine {
  /// Of arguments, with the hidden lengths of strings. The most is zuncsd's 38.
  static constexpr int most_words = 40;

  /// A space follows each.
  static constexpr std::string_view stems =
      // Schur forms, pencils and Sylvester's equation
      "gees geesx gges gges3 ggesx ggev ggev3 ggevx gehrd orghr unghr ormhr unmhr hseqr hsein "
      "trevc trevc3 trsen trsna trsyl trsyl3 gghrd gghd3 hgeqz tgevc tgsen tgsyl "
      // Banded, tridiagonal and packed systems
      "gbsv gbsvx gbtrf gbtrs pbsv pbsvx pbtrf pbtrs tbtrs gtsv gttrf gttrs ptsv pttrf pttrs ppsv "
      "pptrf pptrs pptri spsv sptrf sptri hpsv hptrf hptri "
      // Their eigenproblems, and the stages of dense ones
      "sbev sbevd sbevx hbev hbevd hbevx sbgv sbgvd sbgvx hbgv hbgvd hbgvx spev spevd spevx hpev "
      "hpevd hpevx spgv spgvd spgvx hpgv hpgvd hpgvx stev stevd stevr stevx stemr stegr stedc "
      "steqr sterf stebz stein pteqr sytrd hetrd orgtr ungtr ormtr unmtr sygst hegst syev_2stage "
      "heev_2stage syevd_2stage heevd_2stage syevr_2stage heevr_2stage "
      // Singular values
      "gebrd orgbr ungbr ormbr unmbr bdsqr bdsdc gesvdx gesvdq gesvj gejsv ggsvd3 orcsd uncsd "
      // Expert drivers, condition numbers and other factorisations
      "gesvx posvx sysvx hesvx sgesv cgesv sycon hecon pstrf sysv_rook "
      "hesv_rook sytrf_rook hetrf_rook sytri2 hetri2 lauum geqr geqrfp gerqf orgrq ungrq geqlf "
      "ormlq unmlq tpqrt tzrzf getsls gglse ggglm ";

  /// Each stem in each precision, although LAPACK lacks some of those.
  static constexpr int count = std::ranges::count(stems, ' ') * precision_letters.size();

  std::string name() const {
    std::string_view rest = stems;
    for (std::size_t skipped = 0; skipped < index / precision_letters.size(); ++skipped)
      rest.remove_prefix(rest.find(' ') + 1);
    return precision_letters[index % precision_letters.size()] +
           std::string(rest.substr(0, rest.find(' ')));
  }

  int index = 0;
};

/// Adds up their calls. It starts as zeros, and may lie in memory that processes share.
class CpuOnlyTally {
 public:
  struct Row {
    CpuOnlyRoutine routine;
    std::int64_t calls = 0;
    std::chrono::duration<double> time{};
    std::chrono::duration<double> nested{};
  };

  void add(CpuOnlyRoutine routine, std::chrono::nanoseconds time, std::chrono::nanoseconds nested) {
    Counters& counters = counters_[routine.index];
    ++counters.calls;
    counters.nanoseconds += time.count();
    counters.nested_nanoseconds += nested.count();
  }

  /// Only for routines that were called.
  std::vector<Row> rows() const {
    std::vector<Row> all;
    for (int index = 0; index < CpuOnlyRoutine::count; ++index) {
      const auto& [calls, time, nested] = counters_[index];
      if (calls > 0)
        all.push_back(
            {{index}, calls, std::chrono::nanoseconds(time), std::chrono::nanoseconds(nested)});
    }
    return all;
  }

 private:
  struct Counters {
    std::atomic<std::int64_t> calls;
    std::atomic<std::int64_t> nanoseconds;
    std::atomic<std::int64_t> nested_nanoseconds;
  };

  std::array<Counters, CpuOnlyRoutine::count> counters_{};
};

}  // namespace updraft
