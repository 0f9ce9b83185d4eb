#include "dispatch/routing/cards.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "dispatch/settings/text_parsing.hpp"

namespace updraft {
namespace {

namespace fs = std::filesystem;

constexpr std::array models{CardModel{"B200", {75e12, 37e12}, 180, 8e12, 5},
                            CardModel{"GH200", {67e12, 34e12}, 96, 4e12, 0},
                            CardModel{"GB200", {80e12, 40e12}, 186, 8e12, 0},
                            CardModel{"H200", {67e12, 34e12}, 141, 4.8e12, 5},
                            CardModel{"H100 PCIe", {51e12, 26e12}, 80, 2e12, 5},
                            CardModel{"H100", {67e12, 34e12}, 80, 3.35e12, 5},
                            CardModel{"A100", {19.5e12, 9.7e12}, 40, 1.55e12, 4},
                            CardModel{"A30", {10.3e12, 5.2e12}, 24, 0.93e12, 4},
                            CardModel{"V100", {14e12, 7e12}, 16, 0.9e12, 3},
                            CardModel{"V100S", {16.4e12, 8.2e12}, 32, 1.13e12, 3},
                            CardModel{"GV100", {14.8e12, 7.4e12}, 32, 0.87e12, 3},
                            CardModel{"L40S", {91.6e12, 1.4e12}, 48, 0.86e12, 4},
                            CardModel{"L40", {90.5e12, 1.4e12}, 48, 0.86e12, 4},
                            CardModel{"L4", {30.3e12, 0.47e12}, 24, 0.3e12, 4},
                            CardModel{"A40", {37.4e12, 0.58e12}, 48, 0.7e12, 4},
                            CardModel{"A10", {31.2e12, 0.49e12}, 24, 0.6e12, 4},
                            CardModel{"A10G", {31.2e12, 0.49e12}, 24, 0.6e12, 4},
                            CardModel{"T4", {8.1e12, 0.25e12}, 16, 0.32e12, 3},
                            CardModel{"RTX 5090", {105e12, 1.6e12}, 32, 1.79e12, 5},
                            CardModel{"RTX 4090", {82.6e12, 1.3e12}, 24, 1.01e12, 4},
                            CardModel{"RTX 3090", {35.6e12, 0.56e12}, 24, 0.94e12, 4},
                            CardModel{"RTX 6000 Ada", {91e12, 1.4e12}, 48, 0.96e12, 4},
                            CardModel{"RTX A6000", {38.7e12, 0.6e12}, 48, 0.77e12, 4}};

/// Any other card of these brands has weak double precision. Such a middling one stands for it.
constexpr std::array graphics_brands{"GeForce", "RTX", "Quadro"};
constexpr FlopRates graphics_rates{30e12, 30e12 / 64};
constexpr double graphics_memory_byte_rate = 0.5e12;

/// What a product with a vector reaches.
constexpr double share_of_peak_memory_rate = 0.8;

/// In GT/s. Each generation from the third doubles it. A card that shows less is saving power.
constexpr double speed_of_generation_3 = 8;
constexpr double speed_of_generation_5 = 32;
constexpr double most_lanes = 16;

/// The bridges that QEMU, VMware and Amazon make up have speeds that mean nothing.
constexpr std::array emulated_vendors{"0x1b36", "0x15ad", "0x1d0f"};

bool has_words(std::string name, std::string_view words) {
  std::ranges::replace(name, '-', ' ');
  return (' ' + name + ' ').find(' ' + std::string(words) + ' ') != std::string::npos;
}

const CardModel* model_named(const std::string& name) {
  const auto* found = std::ranges::find_if(
      models, [&](const CardModel& model) { return has_words(name, model.name); });
  return found != models.end() ? found : nullptr;
}

bool is_graphics_card(const std::string& name) {
  return std::ranges::any_of(graphics_brands,
                             [&](const char* brand) { return has_words(name, brand); });
}

std::optional<FlopRates> rates_of(const std::string& name) {
  if (const CardModel* model = model_named(name)) return model->rates;
  return is_graphics_card(name) ? std::optional(graphics_rates) : std::nullopt;
}

std::string first_word(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

/// Of the slowest hop between the card and the processor. The present speed falls while it idles.
double link_share_of(const fs::path& device) {
  double speed = speed_of_generation_5;
  double lanes = most_lanes;
  const auto lower = [](double& least, const fs::path& file) {
    const std::string word = first_word(file);
    std::string_view text = word;
    if (int number = 0; take_number(text, number) && number > 0)
      least = std::min<double>(least, number);
  };
  std::error_code missing;
  for (fs::path hop = canonical(device, missing); exists(hop / "vendor", missing);
       hop = hop.parent_path()) {
    if (std::ranges::count(emulated_vendors, first_word(hop / "vendor")) > 0) break;
    lower(speed, hop / "max_link_speed");
    lower(lanes, hop / "max_link_width");
  }
  return std::max(speed, speed_of_generation_3) / speed_of_generation_5 * lanes / most_lanes;
}

std::map<std::string, std::string> fields_in(const fs::path& file) {
  std::map<std::string, std::string> fields;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    std::string_view rest = line;
    const std::string key(take_until(rest, ":"));
    fields[key] = trimmed(rest);
  }
  return fields;
}

}  // namespace

std::span<const CardModel> card_models() { return models; }

std::optional<double> memory_byte_rate_of(const std::string& name) {
  const CardModel* model = model_named(name);
  if (model == nullptr && !is_graphics_card(name)) return std::nullopt;
  return share_of_peak_memory_rate *
         (model != nullptr ? model->memory_byte_rate : graphics_memory_byte_rate);
}

Card card_of(const CardModel& model) {
  const int behind = model.link_generation > 0 ? 5 - model.link_generation : 0;
  return {std::string(model.name), {}, model.rates, 1.0 / (1 << behind)};
}

// A batch system leaves other jobs' cards in the driver's list, but bars their device files.
std::vector<Card> installed_cards(bool in_bus_order, const fs::path& root) {
  std::error_code no_driver;
  std::vector<fs::path> folders(fs::directory_iterator(root / "proc/driver/nvidia/gpus", no_driver),
                                {});
  std::ranges::sort(folders);
  std::vector<Card> cards;
  for (const fs::path& folder : folders) {
    auto fields = fields_in(folder / "information");
    if (access((root / ("dev/nvidia" + fields["Device Minor"])).c_str(), R_OK | W_OK) != 0 &&
        errno != ENOENT)
      continue;
    const std::string& name = fields["Model"];
    const CardModel* model = model_named(name);
    const bool has_uuid =
        fields["GPU UUID"].starts_with("GPU-") && fields["GPU UUID"].find('?') == std::string::npos;
    cards.push_back({name, has_uuid ? fields["GPU UUID"] : folder.filename().string(),
                     rates_of(name),
                     model != nullptr && model->link_generation == 0
                         ? 1
                         : link_share_of(root / "sys/bus/pci/devices" / folder.filename())});
  }
  const auto speed = [](const Card& card) {
    return card.rates ? card.rates->single_precision : models[0].rates.single_precision;
  };
  if (!in_bus_order) std::ranges::stable_sort(cards, std::greater(), speed);
  return cards;
}

std::vector<Card> visible_cards(const std::vector<Card>& installed,
                                std::string_view visible_devices) {
  if (visible_devices.empty()) return installed.empty() ? std::vector{Card{{}, "0"}} : installed;
  std::vector<Card> cards;
  while (!visible_devices.empty()) {
    const std::string_view entry = take_until(visible_devices, ",");
    std::string_view rest = entry;
    std::size_t index = installed.size();
    const auto is_meant = [&](const Card& card) {
      return entry.starts_with("GPU-") && card.id.starts_with(entry);
    };
    if (!take_number(rest, index))
      index = std::ranges::find_if(installed, is_meant) - installed.begin();
    cards.push_back(index < installed.size() ? installed[index] : Card{{}, std::string(entry)});
  }
  return cards;
}

}  // namespace updraft
