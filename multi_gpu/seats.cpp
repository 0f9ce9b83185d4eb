#include "multi_gpu/seats.hpp"

#include <algorithm>

namespace updraft {

Seats::Seats(const cpu_set_t& cores, int wanted)
    : seats_(std::clamp(CPU_COUNT(&cores), 1, wanted)) {
  for (int core = 0, dealt = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores)) CPU_SET(core, &seats_[dealt++ % seats_.size()]);
  }
}

int Seats::seat_of(int core) const {
  const auto has_core = [core](const cpu_set_t& seat) { return CPU_ISSET(core, &seat); };
  return static_cast<int>((std::ranges::find_if(seats_, has_core) - seats_.begin()) %
                          seats_.size());
}

}  // namespace updraft
