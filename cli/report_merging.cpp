#include "cli/report_merging.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/context.hpp"
#include "dispatch/report/report.hpp"
#include "dispatch/settings/small_file.hpp"
#include "dispatch/settings/text_parsing.hpp"

namespace updraft::cli {
namespace {

/// A report has far fewer levels, and very many would overflow the stack.
constexpr int deepest_nesting = 16;

Json parse(const std::string& text) {
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > deepest_nesting) throw Failure("it nests too deeply");
    return true;
  };
  if (trimmed(text).empty()) throw Failure("it is empty");
  if (text.starts_with("Updraft report"))
    throw Failure("it is a printed table; save a report with --report=FILE");
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    take_until(cause, "]");
    throw Failure(fmt::format("it is not JSON: {:.200}", trimmed(cause)));
  }
}

void require(bool is_so, const std::string& field, const char* kind) {
  if (!is_so) throw Failure(fmt::format("its field {:.100} is not {}", field, kind));
}

/// The kind of a field follows from its name.
void check_field(const std::string& key, const Json& value, const std::string& field) {
  const auto ends_with_any = [&](std::initializer_list<std::string_view> ends) {
    return std::ranges::any_of(ends, [&](std::string_view end) { return key.ends_with(end); });
  };
  if (key == "devices" || key.ends_with("routines")) require(value.is_array(), field, "a list");
  if (key == "run" || key == "dry_run" || key == "cpu_reasons" || key == "keeping" ||
      key == "not_kept")
    require(value.is_object(), field, "an object");
  if (key == "name" || key == "command") require(value.is_string(), field, "text");
  if (ends_with_any({"calls", "seconds", "bytes", "gflops", "tasks", "_gpu", "_at"}))
    require(value.is_number() && std::abs(value.get<double>()) < 0x1p63, field,
            "a number in range");
}

void check_fields(const Json& report) {
  std::vector<std::pair<const Json*, std::string>> objects{{&report, ""}};
  while (!objects.empty()) {
    const auto [object, prefix] = objects.back();
    objects.pop_back();
    for (const auto& [key, value] : object->items()) {
      const std::string field = prefix + key;
      check_field(key, value, field);
      if (value.is_object() && key != "cpu_reasons") objects.emplace_back(&value, field + '.');
      if (key != "devices" && !key.ends_with("routines")) continue;
      for (std::size_t index = 0; index < value.size(); ++index) {
        const std::string row = fmt::format("{}[{}]", field, index);
        require(value[index].contains("name"), row, "an object with a name");
        objects.emplace_back(&value[index], row + '.');
      }
    }
  }
}

void check(const Json& report) {
  if (!report.contains("format") || !report.contains("routines"))
    throw Failure("it is not a report of Updraft's, which has the fields format and routines");
  if (report["format"] != report_format) {
    throw Failure(fmt::format("it has format {:.20}, and this version of Updraft reads format {}",
                              report["format"].dump(), report_format));
  }
  check_fields(report);
  try {
    table_of(report);
  } catch (const Json::exception& error) {
    throw Failure(fmt::format("a field is of the wrong kind: {}", error.what()));
  }
}

bool is_peak_or_limit(std::string_view key) {
  return key.starts_with("peak_") || key.ends_with("_limit") || key == "copy_threads" ||
         key == "format" || key == "ordinal";
}

/// An unused GPU has no name.
bool is_same_row(const Json& a, const Json& b) {
  if (!a.is_object() || !b.is_object() || !a.contains("name") || !b.contains("name")) return a == b;
  if (!a.contains("ordinal") || !b.contains("ordinal")) return a["name"] == b["name"];
  return a["ordinal"] == b["ordinal"] &&
         (a["name"] == b["name"] || a["name"] == "" || b["name"] == "");
}

/// The rates of two rows, each weighted by its time.
Json mean_rates(const Json& a, const Json& b) {
  Json rates = Json::object();
  for (const std::string route : {"cpu_", "gpu_"}) {
    const std::string rate = route + "gflops";
    const double time_of_a = a.value(route + "seconds", 0.0);
    const double time_of_b = b.value(route + "seconds", 0.0);
    const double work = a.value(rate, 0.0) * time_of_a + b.value(rate, 0.0) * time_of_b;
    if (a.contains(rate) || b.contains(rate))
      rates[rate] = work > 0 ? work / (time_of_a + time_of_b) : 0;
  }
  return rates;
}

// NOLINTNEXTLINE(misc-no-recursion): `parse` limits the depth.
void add(std::string_view key, const Json& value, Json& sum) {
  if (sum.is_null() || sum == "") {
    sum = value;
  } else if (sum.is_object() && value.is_object()) {
    const Json rates = mean_rates(sum, value);
    for (const auto& field : value.items()) add(field.key(), field.value(), sum[field.key()]);
    sum.update(rates);
  } else if (sum.is_array() && value.is_array()) {
    // A GPU that is listed twice keeps both its rows.
    std::vector<bool> is_taken(sum.size());
    for (const Json& row : value) {
      std::size_t same = 0;
      while (same < is_taken.size() && (is_taken[same] || !is_same_row(row, sum[same]))) ++same;
      if (same == is_taken.size()) {
        sum.push_back(row);
        continue;
      }
      is_taken[same] = true;
      if (row.is_object()) add(key, row, sum[same]);
    }
  } else if (sum.is_boolean() && value.is_boolean()) {
    sum = sum == true || value == true;
  } else if (!sum.is_number() || !value.is_number()) {
    return;
  } else if (is_peak_or_limit(key)) {
    sum = std::max(sum, value);
  } else if (sum.is_number_float() || value.is_number_float() || sum < 0 || value < 0) {
    sum = sum.get<double>() + value.get<double>();
  } else {
    sum = sum.get<std::uint64_t>() + value.get<std::uint64_t>();
  }
}

/// Null unless the report predicts for another one.
Json machine_of(const Json& report) {
  return report.value("dry_run", Json::object()).value("machine", Json());
}

/// Puts the runs in lanes, as `Lanes` does with calls. Time between runs does not count.
Run joined(std::vector<Json> runs) {
  using Seconds = std::chrono::duration<double>;
  struct Lane {
    double end = 0;
    Lanes::Times calls;
  };
  std::ranges::stable_sort(runs, {}, [](const Json& run) { return run.value("started_at", 0.0); });
  Run whole{.command = runs[0].value("command", ""), .processes = 0};
  double end = runs[0].value("started_at", 0.0);
  whole.started +=
      std::chrono::duration_cast<std::chrono::nanoseconds>(Seconds(std::clamp(end, 0.0, 9e9)));
  std::vector<Lane> lanes;
  for (const Json& run : runs) {
    const double start = run.value("started_at", 0.0);
    const double wall = run.value("wall_seconds", 0.0);
    const double calls = run.value("call_seconds", 0.0);
    whole.wall += Seconds(std::max(0.0, wall - std::max(0.0, end - start)));
    whole.processes += std::clamp(run.value("processes", 1), 0, 1 << 16);
    end = std::max(end, start + wall);
    auto lane = std::ranges::find_if(lanes, [&](const Lane& other) { return other.end <= start; });
    if (lane == lanes.end()) lane = lanes.emplace(lane);
    lane->end = start + wall;
    lane->calls.measured += calls;
    lane->calls.on_cpu += calls + run.value("seconds_without_gpu", wall) - wall;
    lane->calls.offloaded += calls + run.value("seconds_with_gpu", wall) - wall;
  }
  for (const Lane& lane : lanes) whole.calls = whole.calls.longest(lane.calls);
  return whole;
}

}  // namespace

Json read_report(const std::string& path) try {
  Complaints complaints;
  const std::optional<std::string> text = read_small_file(path, complaints);
  if (!text) throw Failure(complaints[0].substr(complaints[0].rfind(": ") + 2));
  Json report = parse(*text);
  check(report);
  return report;
} catch (const Failure& failure) {
  throw Failure(fmt::format("cannot read {}: {}", path, failure.what()));
}

void add_counts(const Json& report, Json& sum) {
  Json counts = report;
  for (const char* key : {"run", "baseline", "likely_causes"}) counts.erase(key);
  add("", counts, sum);
  const auto place = [](const Json& row) {
    const auto routine = routine_named(row["name"].get<std::string>());
    return routine ? routine->index() : Routine::count;
  };
  std::ranges::stable_sort(sum["routines"].get_ref<Json::array_t&>(), {}, place);
}

Json merged(const std::vector<Json>& reports) {
  if (reports.size() == 1) return reports[0];
  Json sum;
  std::vector<Json> runs;
  for (const Json& report : reports) {
    if (report.contains("dry_run") != reports[0].contains("dry_run"))
      throw Failure("cannot merge a dry run with a real one; compare them with --baseline");
    if (machine_of(report) != machine_of(reports[0]))
      throw Failure("cannot merge predictions for different machines; show them one at a time");
    add_counts(report, sum);
    if (report.contains("run")) runs.push_back(report["run"]);
  }
  if (runs.size() < reports.size()) return sum;
  add_run(joined(runs), sum);
  sum["run"].erase("process");
  for (const Json& run : runs) {
    if (run.contains("signal")) sum["run"]["signal"] = run["signal"];
    if (const char* key = "processes_left_running"; run.contains(key))
      add(key, run[key], sum["run"][key]);
  }
  return sum;
}

}  // namespace updraft::cli
