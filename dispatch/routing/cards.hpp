#pragma once

// What is known of NVIDIA's cards without starting CUDA.

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/device.hpp"

namespace updraft {

/// A common card, by its maker's published figures. The rates are without tensor cores.
struct CardModel {
  std::string_view name;  ///< These words occur in the driver's name for it.
  FlopRates rates;
  int memory_gigabytes = 0;
  double memory_byte_rate = 0;
  int link_generation = 0;  ///< Of PCIe. Zero for a faster link of its own.
};

/// Of two that match one card, the more specific comes first.
std::span<const CardModel> card_models();

/// How fast a kernel reads the memory of such a card. Empty if its name says nothing.
std::optional<double> memory_byte_rate_of(const std::string& name);

struct Card {
  std::string name;
  std::string id;  ///< Its UUID or, failing that, what CUDA_VISIBLE_DEVICES calls it.
  std::optional<FlopRates> rates{};  ///< Empty if its name says nothing.
  double link_share = 1;             ///< Its link's speed over that of PCIe 5 with 16 lanes.
  std::optional<double> memory_byte_rate = memory_byte_rate_of(name);
};

/// With all 16 lanes.
Card card_of(const CardModel& model);

/// The cards that the driver lists and this process may open, in CUDA's order. `root` holds `dev`,
/// `proc` and `sys`.
std::vector<Card> installed_cards(bool in_bus_order, const std::filesystem::path& root = "/");

/// Those that CUDA would see, given CUDA_VISIBLE_DEVICES. One that is not installed is still
/// listed, since the driver's list may be out of sight, and so there is always at least one.
std::vector<Card> visible_cards(const std::vector<Card>& installed,
                                std::string_view visible_devices);

}  // namespace updraft
