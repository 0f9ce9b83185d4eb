#include "dispatch/report/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "dispatch/report/units.hpp"

namespace updraft {
namespace {

using Json = nlohmann::ordered_json;

/// Rises only if a field changes its meaning or goes away.
constexpr int format_version = 1;

double predicted_gain(const Totals& totals) {
  double gain = -totals.predicted_set_up_seconds;
  for (const Totals::Row& row : totals.rows)
    gain += row.dry_run.cpu_seconds - row.dry_run.predicted_gpu_seconds;
  return gain;
}

/// The cells of a line of the table: one for each column, a figure and a remark, or only a remark.
using Line = std::vector<std::string>;

void add_routine(const Totals::Row& row, std::vector<Line>& lines) {
  for (const auto& [name, route] : {std::pair{"GPU", row.gpu}, {"CPU", row.cpu}}) {
    if (route.calls == 0) continue;
    lines.push_back({std::string(name_of(row.routine)), name, std::to_string(route.calls),
                     duration_text(route.seconds), route.bytes > 0 ? size_text(route.bytes) : "-",
                     route.flops > 0 ? fmt::format("{:.1f}", route.gigaflops_per_second()) : "-"});
  }
  for (const auto& [reason, calls] : row.cpu_reasons)
    lines.push_back({std::to_string(calls), std::string(text_of(reason).meaning)});
  if (row.lost_seconds > 0) {
    lines.push_back(
        {duration_text(row.lost_seconds), "more was lost on offloads that the CPU had to redo"});
  }
}

void add_dry_run(const Totals& totals, std::vector<Line>& lines) {
  const std::size_t before = lines.size();
  for (const Totals::Row& row : totals.rows) {
    const auto [calls, cpu_seconds, gpu_seconds] = row.dry_run;
    if (calls == 0) continue;
    lines.push_back(
        {fmt::format("Would offload {} of {} {} calls: {} on the CPU, predicted {} on the GPU",
                     calls, row.cpu.calls + row.gpu.calls, name_of(row.routine),
                     duration_text(cpu_seconds), duration_text(gpu_seconds))});
  }
  const double gain = predicted_gain(totals);
  lines.push_back({lines.size() == before
                       ? "Would offload nothing, and would not start a GPU"
                       : fmt::format("Predicted {}: {}, after {} of set-up",
                                     gain >= 0 ? "gain" : "loss", duration_text(std::abs(gain)),
                                     duration_text(totals.predicted_set_up_seconds))});
}

std::string device_text(const DeviceUsage& device) {
  std::string text =
      fmt::format("GPU {} ({}): {} tasks, {} up, {} down", device.ordinal, device.info.name.data(),
                  device.tasks, size_text(device.bytes_up), size_text(device.bytes_down));
  if (device.bytes_from_peers > 0)
    text += fmt::format(", {} from other GPUs", size_text(device.bytes_from_peers));
  return text + (device.is_retired() ? ", then retired" : "");
}

std::vector<Line> lines_of(const Report& report) {
  const auto& [totals, usage, is_dry_run] = report;
  std::vector<Line> lines{{"routine", "route", "calls", "time", "operands", "GFLOP/s"}};
  for (const Totals::Row& row : totals.rows) add_routine(row, lines);
  for (const DeviceUsage& device : usage.devices) {
    if (device.tasks > 0) lines.push_back({device_text(device)});
  }
  if (!usage.devices.empty() && totals.start_seconds > 0)
    lines.push_back({"Starting the GPU took " + duration_text(totals.start_seconds)});
  if (is_dry_run) add_dry_run(totals, lines);
  return lines;
}

Json json_of(const Totals::Row& row) {
  Json fields{{"name", name_of(row.routine)}};
  for (const auto& [prefix, route] : {std::pair{"cpu_", row.cpu}, {"gpu_", row.gpu}}) {
    const auto field = [&, start = std::string(prefix)](const char* name) -> Json& {
      return fields[start + name];
    };
    field("calls") = route.calls;
    field("seconds") = route.seconds;
    field("bytes") = route.bytes;
    field("gflops") = route.gigaflops_per_second();
  }
  for (const auto& [reason, calls] : row.cpu_reasons)
    fields["cpu_reasons"][std::string(text_of(reason).name)] = calls;
  fields["lost_seconds"] = row.lost_seconds;
  if (row.dry_run.calls > 0) {
    fields["dry_run"] = {{"calls", row.dry_run.calls},
                         {"cpu_seconds", row.dry_run.cpu_seconds},
                         {"predicted_gpu_seconds", row.dry_run.predicted_gpu_seconds}};
  }
  return fields;
}

Json json_of(const DeviceUsage& device) {
  return {{"ordinal", device.ordinal},
          {"name", device.info.name.data()},
          {"tasks", device.tasks},
          {"bytes_up", device.bytes_up},
          {"bytes_down", device.bytes_down},
          {"bytes_staged", device.bytes_staged},
          {"bytes_from_peers", device.bytes_from_peers},
          {"memory_limit", device.memory_limit},
          {"retired", device.is_retired()}};
}

}  // namespace

std::string Report::table() const {
  std::string text = fmt::format("Updraft report for process {}\n", getpid());
  std::size_t width = 8;
  for (const Totals::Row& row : totals.rows) width = std::max(width, name_of(row.routine).size());
  for (const Line& line : lines_of(*this)) {
    if (line.size() == 1) {
      text += fmt::format("  {}\n", line[0]);
    } else if (line.size() == 2) {
      text += fmt::format("  {:>{}}  {}\n", line[0], width + 17, line[1]);
    } else {
      text += fmt::format("  {:<{}} {:>5} {:>10}\n", line[0], width, line[1],
                          fmt::join(line.begin() + 2, line.end(), " "));
    }
  }
  return text;
}

std::string Report::snapshot(bool counts_cpu_calls) const {
  Json snapshot{{"routines", Json::array()},
                {"table", table()},
                {"lines", lines_of(*this)},
                {"counts_cpu_calls", counts_cpu_calls}};
  for (const Totals::Row& row : totals.rows) snapshot["routines"].push_back(json_of(row));
  return snapshot.dump();
}

std::string Report::json() const {
  Json report{{"format", format_version},           {"routines", Json::array()},
              {"devices", Json::array()},           {"peak_pinned_bytes", usage.peak_pinned_bytes},
              {"copy_threads", usage.copy_threads}, {"start_seconds", totals.start_seconds}};
  for (const Totals::Row& row : totals.rows) report["routines"].push_back(json_of(row));
  for (const DeviceUsage& device : usage.devices) report["devices"].push_back(json_of(device));
  if (is_dry_run) {
    report["dry_run"] = {{"predicted_set_up_seconds", totals.predicted_set_up_seconds},
                         {"predicted_gain_seconds", predicted_gain(totals)}};
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace updraft
