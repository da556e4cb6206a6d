// Has no MPI until it loads a plug-in privately, as Python does.
#include <dlfcn.h>

int main(int argc, char** argv) {
  void* plug_in = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<int (*)(int, char**)>(dlsym(plug_in, "run_scenario"))(argc - 1, argv + 1);
}
