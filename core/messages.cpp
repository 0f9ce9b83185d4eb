#include "core/messages.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace updraft {
namespace {

constinit std::array<char, PATH_MAX> log_file{};

[[gnu::format(printf, 2, 0)]] void write_line(bool is_fatal, const char* format,
                                              std::va_list arguments) {
  std::array<char, 1024> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  std::ranges::replace(text, '\n', ' ');
  std::array<char, text.size() + 32> line{};
  std::snprintf(line.data(), line.size(), "updraft[%d]: %s\n", getpid(), text.data());
  const bool logged = log_file[0] != 0 && append_to_file(log_file.data(), line.data());
  if (is_fatal || !logged) std::fprintf(stderr, "updraft: %s\n", text.data());
}

bool put_in_file(const char* path, int mode, std::string_view text) {
  const auto file =
      static_cast<int>(TEMP_FAILURE_RETRY(open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666)));
  if (file < 0) return false;
  for (ssize_t written = 1; !text.empty() && written > 0;
       text.remove_prefix(std::max<ssize_t>(written, 0)))
    written = TEMP_FAILURE_RETRY(write(file, text.data(), text.size()));
  return close(file) == 0 && text.empty();
}

}  // namespace

bool write_file(const char* path, std::string_view text) {
  return put_in_file(path, O_TRUNC, text);
}

bool append_to_file(const char* path, std::string_view text) {
  return put_in_file(path, O_APPEND, text);
}

void set_log_file(std::string_view path) {
  log_file = {};
  if (path.size() < log_file.size()) path.copy(log_file.data(), path.size());
}

void warn(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  write_line(false, format, arguments);
  va_end(arguments);
}

// Exit handlers are skipped, since they might call us again.
void give_up(int status, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  write_line(true, format, arguments);
  va_end(arguments);
  std::fflush(nullptr);
  std::_Exit(status);
}

}  // namespace updraft
