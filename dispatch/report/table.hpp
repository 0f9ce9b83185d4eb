#pragma once

// A report in words and figures. A field that an older report lacks is left out.

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace updraft {

using Json = nlohmann::ordered_json;

inline constexpr std::array causes_of_no_calls{
    "It spends its time elsewhere, or in routines that are not counted, such as dot and axpy.",
    "Its libraries are linked statically. Link it to shared ones, or to Updraft.",
    "It finds their functions by dlopen and dlsym, which pass a preload by.",
    "It runs in a container or on another machine, or LD_PRELOAD is cleared on the way. Put "
    "`updraft run` just before the program itself.",
    "Its workers ended in _exit or were killed. Use `updraft run --report`, with no %p in a name.",
    "It is set-uid or has capabilities, so the loader ignores the preload."};

bool has_no_calls(const Json& report);

/// Something that a run's time went to.
struct TimeSpent {
  enum class Kind : std::uint8_t { on_gpu, starting, would_offload, on_cpu, cpu_only, outside };

  std::string name;
  Kind kind;
  double seconds;
};

/// Longest first, with nested calls counted once. They add up to the wall time if that is known, so
/// calls that ran side by side are scaled down alike.
std::vector<TimeSpent> time_spent(const Json& report);

/// The cells of a line of the table: one for each column, a figure and a remark, or only a remark.
using Line = std::vector<std::string>;

/// Of the routines and devices, after the columns' titles.
std::vector<Line> lines_of(const Json& report);
/// Sentences on the whole run.
std::vector<std::string> summary_of(const Json& report);
std::string title_of(const Json& report);

/// For a terminal, so control characters in names become spaces.
std::string table_of(const std::string& title, const std::vector<Line>& lines);
std::string table_of(const Json& report);

}  // namespace updraft
