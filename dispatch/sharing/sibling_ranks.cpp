#include "dispatch/sharing/sibling_ranks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <map>

namespace updraft {
namespace {

namespace fs = std::filesystem;

constexpr std::array sizes_of_job{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                                  "SLURM_STEP_NUM_TASKS"};
constexpr std::array names_of_job{"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID",
                                  "SLURM_JOB_ID", "SLURM_STEP_ID"};

std::map<std::string, std::string> environment_of(const fs::path& process) {
  std::map<std::string, std::string> variables;
  std::ifstream entries(process / "environ");
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (const std::size_t equals = entry.find('='); equals != std::string::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

}  // namespace

bool is_in_parallel_job(const LookUp& look_up) {
  const auto says_so = [&](const char* size) {
    return std::atoi(text_of(look_up, size).c_str()) > 1;
  };
  return rank_from_launcher(look_up).count > 1 || std::ranges::any_of(sizes_of_job, says_so);
}

std::vector<std::string> visible_devices_of_ranks(const LookUp& look_up, const fs::path& proc) {
  const Rank own = rank_from_launcher(look_up);
  std::error_code out_of_reach;
  const fs::path program = read_symlink(proc / "self/exe", out_of_reach);
  std::map<int, std::string> found;
  for (fs::directory_iterator process(proc, out_of_reach), end; process != end;
       process.increment(out_of_reach)) {
    if (read_symlink(process->path() / "exe", out_of_reach) != program) continue;
    const auto variables = environment_of(process->path());
    const LookUp theirs = [&](const char* name) {
      const auto variable = variables.find(name);
      return variable != variables.end() ? variable->second.c_str() : nullptr;
    };
    const Rank rank = rank_from_launcher(theirs);
    const auto agree = [&](const char* name) {
      return text_of(theirs, name) == text_of(look_up, name);
    };
    if (rank.count != own.count || !std::ranges::all_of(names_of_job, agree)) continue;
    const std::string visible = text_of(theirs, "CUDA_VISIBLE_DEVICES");
    if (found.try_emplace(rank.index, visible).first->second != visible) return {};
  }
  std::vector<std::string> by_rank;
  if (std::ssize(found) != own.count) return by_rank;
  for (const auto& [index, visible] : found) by_rank.push_back(visible);
  return by_rank;
}

}  // namespace updraft
