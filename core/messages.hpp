#pragma once

// What the library writes: warnings, and whole files.

#include <string_view>

namespace updraft {

bool write_file(const char* path, std::string_view text);

/// Adds text to a file in one write. No descriptor is kept, since the program might close it and
/// reuse its number.
bool append_to_file(const char* path, std::string_view text);

/// Sends later warnings to this file, whenever it can be written. No other thread may be warning.
void set_log_file(std::string_view path);

/// Writes one line to the log, or else to stderr. It allocates nothing, so it is safe on the way to
/// a recovery.
[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

/// Writes one line to stderr, and to any log, and ends the process, for a call that nothing can
/// serve.
[[noreturn, gnu::format(printf, 2, 3)]] void give_up(int status, const char* format, ...);

}  // namespace updraft
