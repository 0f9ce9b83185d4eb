#include "dispatch/routing/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "dispatch/settings/toml_file.hpp"

namespace updraft {
namespace {

/// Rises only if a field changes its meaning or goes away.
constexpr int format_version = 1;

/// Not every file of that format has these keys. A missing one is zero.
bool is_optional(std::string_view key) {
  return key == "short_transform_seconds" ||
         std::ranges::any_of(probe::lapack, [&](const probe::LapackProbe& probe) {
           return key.starts_with(name_of(probe.routine()));
         });
}

/// Visits each field with its table, its key and, for a number, the least and most that it may be.
/// `visit` may fill the fields in as it goes.
template <class AnyProfile, class Visit>
void for_each_field(AnyProfile& profile, Visit visit) {
  constexpr double instant = 1e-7;
  constexpr double hour = 3600;
  constexpr double most_threads = 1e6;
  constexpr double largest_order = 1e5;
  const auto visit_lapack = [&](const char* table, auto& times) {
    for (std::size_t i = 0; i < times.size(); ++i) {
      const std::string name = name_of(probe::lapack[i].routine());
      visit(table, name + "_order", times[i].order, 0, largest_order);
      visit(table, name + "_seconds", times[i].seconds, 0, hour);
    }
  };
  visit("hardware", "processor", profile.hardware.processor, 0, 0);
  visit("hardware", "cores", profile.hardware.cores, 1, most_threads);
  visit("hardware", "cards", profile.hardware.cards, 0, 0);
  visit("cpu", "blas", profile.blas, 0, 0);
  visit("cpu", "threads", profile.threads, 1, most_threads);
  for (const auto& [table, times] :
       {std::pair{"one_thread", &profile.one_thread}, {"all_threads", &profile.all_threads}}) {
    visit(table, "square_product_seconds", times->square_product, instant, hour);
    visit(table, "large_product_seconds", times->large_product, instant, hour);
    visit(table, "thin_product_seconds", times->thin_product, instant, hour);
    visit(table, "guessed_transforms_seconds", times->guessed_transforms, 0, hour);
    visit(table, "measured_transforms_seconds", times->measured_transforms, 0, hour);
    visit_lapack(table, times->lapack);
  }
  auto& gpu = profile.gpu;
  visit("gpu", "name", gpu.name, 0, 0);
  if (gpu.name.empty()) return;
  visit("gpu", "count", gpu.count, 1, max_devices);
  visit("gpu", "memory_bytes", gpu.memory, 1, 0x1p62);
  visit("gpu", "single_precision_flops", gpu.rates.single_precision, 1, 1e20);
  visit("gpu", "double_precision_flops", gpu.rates.double_precision, 1, 1e20);
  visit("gpu", "copy_threads", gpu.copy_threads, 1, most_threads);
  visit("gpu", "start_seconds", gpu.start, 0, hour);
  visit("gpu", "plan_seconds", gpu.plan, 0, hour);
  visit("gpu", "short_call_seconds", gpu.short_call, instant, hour);
  visit("gpu", "short_transform_seconds", gpu.short_transform, 0, hour);
  visit("gpu", "upload_seconds", gpu.upload, instant, hour);
  visit("gpu", "both_ways_seconds", gpu.both_ways, instant, hour);
  visit_lapack("gpu", gpu.lapack);
}

}  // namespace

std::optional<Profile> read_profile(const std::string& path, Complaints& complaints) {
  const std::optional<toml::table> file = read_toml_file(path, complaints);
  if (!file) return std::nullopt;
  std::string fault;
  if ((*file)["format"].value<double>() != format_version)
    fault = fmt::format("it is not a profile of format {}", format_version);
  Profile profile;
  for_each_field(profile, [&]<class Field>(const char* table, std::string_view key, Field& field,
                                           double least, double most) {
    const auto entry = (*file)[table][key];
    if (!entry && is_optional(key)) return;
    // The range comes first, since toml++ converts even a huge number to an integer.
    const double number = entry.value_or(-1.0);
    const bool is_in_range = !std::is_arithmetic_v<Field> || (number >= least && number <= most);
    const std::optional<Field> value = is_in_range ? entry.template value<Field>() : std::nullopt;
    if (!value && fault.empty())
      fault = fmt::format("{} under [{}] is missing or impossible", key, table);
    field = value.value_or(Field());
  });
  if (fault.empty()) return profile;
  complaints.push_back(fmt::format("ignoring {}: {}; run `updraft calibrate`", path, fault));
  return std::nullopt;
}

std::string profile_text(const Profile& profile) {
  toml::table file{{"format", format_version}};
  for_each_field(profile,
                 [&](const char* table, std::string_view key, const auto& field, double, double) {
                   file.emplace<toml::table>(table).first->second.as_table()->insert(key, field);
                 });
  std::ostringstream text;
  text << "# Measured by `updraft calibrate`. Run that again rather than edit this.\n"
       << file << '\n';
  return text.str();
}

}  // namespace updraft
