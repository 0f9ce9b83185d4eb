#include "dispatch/sharing/sharing.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/process_cores.hpp"
#include "dispatch/sharing/mps.hpp"
#include "dispatch/sharing/sibling_ranks.hpp"

namespace updraft {
namespace {

/// Of the calls' time on the CPU. A count takes some tens of microseconds.
constexpr double seconds_between_counts = 0.02;
/// So that calls which are predicted to take no time still lead to counts.
constexpr double least_seconds_of_call = seconds_between_counts / 64;

/// A process counts until it has made no call for a while, or for many times as long as its last.
/// One that seldom calls thus seldom counts.
constexpr double least_lingering_seconds = 1;
constexpr double lingering_over_call = 10;
constexpr double most_lingering_seconds = 13;
/// One that has started the GPU counts for as long as it keeps its memory.
constexpr double seconds_with_memory = 3;

std::uint64_t hash_of(std::string_view text) {
  // FNV-1a, which every build computes alike.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace

const Company& Sharing::before_call(double cpu_seconds) {
  if (cards_.empty()) {
    survey();
    if (!settings_.dry_run) join_registry();
  }
  seconds_until_count_ -= std::max(least_seconds_of_call, cpu_seconds);
  if (seconds_until_count_ <= 0) count(cpu_seconds);
  return company_;
}

std::vector<Card> Sharing::share_of(const Rank& rank, const std::vector<Card>& visible) const {
  const auto count = static_cast<int>(visible.size());
  std::vector<Card> share;
  for (const int ordinal :
       rank.share_of(settings_.gpus.empty() ? all_ordinals(count) : settings_.gpus))
    share.push_back(ordinal < count ? visible[ordinal] : Card{{}, std::to_string(ordinal)});
  return share;
}

void Sharing::survey() {
  const bool is_cuda = settings_.backend.empty();
  const std::vector<Card> installed =
      is_cuda ? installed_cards(text_of(secure_getenv, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID")
              : std::vector<Card>{};
  visible_ = visible_cards(installed, text_of(secure_getenv, "CUDA_VISIBLE_DEVICES"));
  counts_others_ = is_forked_ || !is_in_parallel_job(secure_getenv);
  company_.rank = settings_.rank;
  ranks_per_gpu_ = settings_.expected_ranks_per_gpu;
  if (settings_.rank.count > 1 && !settings_.rank.has_own_gpus && !settings_.rank_has_own_gpus)
    place_among_ranks(installed);
  company_.has_mps = is_mps_running(secure_getenv);

  const ProcessCores cores;
  all_cores_ = cores.share_among(1);
  own_cores_ = cores.share_among(settings_.rank.count);
  entry_.cores = hash_of({reinterpret_cast<const char*>(&cores.all()), sizeof(cpu_set_t)});
  cards_ = share_of(company_.rank, visible_);
  // Ranks must route alike, whichever slot their cards are in.
  for (Card& card : cards_) {
    for (std::size_t other = 0; other < installed.size() && !counts_others_; ++other) {
      if (installed[other].name == card.name)
        card.link_share = std::min(card.link_share, installed[other].link_share);
    }
  }
}

void Sharing::join_registry() {
  registry_.emplace(ProcessRegistry::users_path());
  const auto is_like_first = [&](const Card& card) { return card.name == cards_[0].name; };
  if (counts_others_ && std::ranges::all_of(cards_, is_like_first))
    company_.first_device = registry_->place();
  entry_.expected_card = hash_of(cards_[home()].id);
}

// Ranks that see the same GPUs divide them. Routing takes the most crowded GPU of all.
void Sharing::place_among_ranks(const std::vector<Card>& installed) {
  const std::vector<std::string> seen = visible_devices_of_ranks(secure_getenv);
  if (std::ranges::adjacent_find(seen, std::not_equal_to()) == seen.end()) return;
  std::map<std::string, int> users;
  ranks_per_gpu_ = 1;
  for (auto one = seen.begin(); one != seen.end(); ++one) {
    const Rank rank{static_cast<int>(std::count(seen.begin(), one, *one)),
                    static_cast<int>(std::ranges::count(seen, *one))};
    if (one - seen.begin() == settings_.rank.index) company_.rank = rank;
    for (const Card& card : share_of(rank, visible_cards(installed, *one)))
      ranks_per_gpu_ = std::max(ranks_per_gpu_, ++users[card.id]);
  }
  knows_ranks_ = true;
}

void Sharing::count(double cpu_seconds) {
  using Entry = ProcessRegistry::Entry;
  seconds_until_count_ = seconds_between_counts;
  std::vector<Entry> others;
  const double seconds =
      (entry_.holds_memory != 0 ? seconds_with_memory : least_lingering_seconds) +
      lingering_over_call * cpu_seconds;
  if (registry_) others = registry_->exchange(entry_, std::min(seconds, most_lingering_seconds));
  if (!counts_others_) others.clear();
  const auto with = [&](auto is_counted) {
    return 1 + static_cast<int>(std::ranges::count_if(others, is_counted));
  };
  const auto shares_gpu = [&](const Entry& other) { return other.is_on_card_of(entry_); };
  const auto is_on_any = [&](const Entry& other) {
    return shares_gpu(other) || std::ranges::any_of(cards_, [&](const Card& card) {
             return hash_of(card.id) == other.expected_card;
           });
  };
  const int on_gpu = with(shares_gpu);
  const int on_cores = with([&](const Entry& other) { return other.cores == entry_.cores; });
  company_.on_gpu = settings_.processes_per_gpu.value_or(std::max(on_gpu, ranks_per_gpu_));
  company_.holding_memory =
      with([&](const Entry& other) { return shares_gpu(other) && other.holds_memory != 0; });
  company_.on_visible_gpus = with(is_on_any);
  company_.rivals = std::max(on_gpu, on_cores);
  company_.cores = std::clamp(all_cores_ / on_cores, 1, own_cores_.load());
}

void Sharing::note_start(const DeviceUsage& first, int devices, int most_ranks_per_gpu) {
  if (!knows_ranks_) ranks_per_gpu_ = most_ranks_per_gpu;
  // The driver's list was out of sight, and CUDA has found more.
  for (int ordinal = static_cast<int>(visible_.size()); ordinal < devices && settings_.gpus.empty();
       ++ordinal)
    cards_.push_back({{}, std::to_string(ordinal)});
  entry_.expected_card =
      hash_of(first.ordinal < std::ssize(visible_) ? visible_[first.ordinal].id
                                                   : std::to_string(first.ordinal));
  entry_.real_card = first.info.uuid[0] != 0 ? hash_of(first.info.uuid.data()) : 0;
  entry_.holds_memory = 1;
  count(0);
}

}  // namespace updraft
