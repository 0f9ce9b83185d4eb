// Runs the AArch64 program that has this file's name and ".aarch64", under QEMU. It is linked
// statically, so that the loader's variables reach only that program.

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef QEMU
#define QEMU "/usr/bin/qemu-aarch64-static"
#define SYSTEM_ROOT "/usr/aarch64-linux-gnu"
#endif

int main(int count, char** arguments, char** environment) {
  char self[PATH_MAX] = "";
  char program[PATH_MAX + sizeof ".aarch64"];
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) return 127;
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.*): glibc has no snprintf_s.
  snprintf(program, sizeof program, "%s.aarch64", self);

  int variables = 0;
  while (environment[variables] != NULL) ++variables;
  char* command[2 * variables + count + 4];
  char** next = command;
  *next++ = "qemu-aarch64";
  *next++ = "-L";
  *next++ = SYSTEM_ROOT;

  char** kept = environment;
  for (int i = 0; i < variables; ++i) {
    if (strncmp(environment[i], "LD_", 3) == 0) {
      *next++ = "-E";
      *next++ = environment[i];
    } else {
      *kept++ = environment[i];
    }
  }
  *kept = NULL;

  *next++ = program;
  for (int i = 1; i <= count; ++i) *next++ = arguments[i];
  execve(QEMU, command, environment);
  perror(QEMU);
  return 127;
}
