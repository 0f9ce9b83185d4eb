#pragma once

// Each command prints to stdout, and throws a Failure if it cannot do its job.

#include <span>
#include <string>

#include "cli/question.hpp"

namespace updraft::cli {

/// Replaces this process. `command` is followed by a null pointer.
[[noreturn]] void run(std::span<char* const> command);

void info();

void explain(const Question& question);

void print_config_template();
void print_reference_table();
/// Without a path, checks the file that the library would read.
void check_config(const std::string& path);

void calibrate();

}  // namespace updraft::cli
