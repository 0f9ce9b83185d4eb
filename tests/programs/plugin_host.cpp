// Usage: plugin_host PLUGIN SCENARIO. Like Python, it keeps the plug-in's libraries out of the
// global scope. It loads the plug-in twice over, unloading it in between.

#include <dlfcn.h>

int main(int /*argc*/, char** argv) {
  for (int round = 0; round < 2; ++round) {
    void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return 1;
    reinterpret_cast<void (*)(const char*)>(dlsym(plugin, "run_scenario"))(argv[2]);
    dlclose(plugin);
  }
}
