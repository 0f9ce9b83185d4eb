// Usage: plugin_host SCENARIO PLUGIN...   Like Python, it keeps each plug-in's libraries out of the
// global scope. It loads, runs and unloads them in turn.

#include <dlfcn.h>

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    void* plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return 1;
    reinterpret_cast<void (*)(const char*)>(dlsym(plugin, "run_scenario"))(argv[1]);
    dlclose(plugin);
  }
}
