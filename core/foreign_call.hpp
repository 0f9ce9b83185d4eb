#pragma once

namespace updraft {

/// Calls a CPU library's function, whose parameters are the types of `arguments`.
template <class Result, class... Arguments>
Result call(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

}  // namespace updraft
