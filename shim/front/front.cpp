// libcompmpi.so: every export is one jump through a table. Nothing runs until the first MPI call.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "shim/front/discovery.hpp"
#include "shim/front/lookups.hpp"

namespace compmpi::front {
namespace {

// Every argument of an intercepted call is an integer or a pointer, and passes through as a machine word.
using Word = std::uintptr_t;
#define COMPMPI_LIST_1(type) type a1
#define COMPMPI_LIST_2(type) COMPMPI_LIST_1(type), type a2
#define COMPMPI_LIST_3(type) COMPMPI_LIST_2(type), type a3
#define COMPMPI_LIST_4(type) COMPMPI_LIST_3(type), type a4
#define COMPMPI_LIST_5(type) COMPMPI_LIST_4(type), type a5
#define COMPMPI_LIST_6(type) COMPMPI_LIST_5(type), type a6
#define COMPMPI_LIST_7(type) COMPMPI_LIST_6(type), type a7
#define COMPMPI_LIST_8(type) COMPMPI_LIST_7(type), type a8
#define COMPMPI_LIST_9(type) COMPMPI_LIST_8(type), type a9
#define COMPMPI_LIST_10(type) COMPMPI_LIST_9(type), type a10
#define COMPMPI_LIST_12(type) COMPMPI_LIST_10(type), type a11, type a12

#define COMPMPI_NAME(name, arity) "PMPI_" #name,
constexpr std::array<const char*, call_count> pmpi_names = {COMPMPI_CALLS(COMPMPI_NAME)};

using Table = std::array<Function, call_count>;
Table mpi_targets;   // of MPI_X: a profiling tool's MPI_X if there is one, else as below
Table pmpi_targets;  // of PMPI_X: the back end, or the MPI library itself
Table tools;
Table wrappers;

void route(std::size_t call, Function target) {
  __atomic_store_n(&pmpi_targets[call], target, __ATOMIC_RELEASE);
  __atomic_store_n(&mpi_targets[call], tools[call] != nullptr ? tools[call] : target, __ATOMIC_RELEASE);
}

void engage() {
  for (std::size_t call = 0; call < call_count; ++call) route(call, wrappers[call]);
}

// A tool behind us that defines only MPI_X comes back through our PMPI_X. One that defines both would not.
Function next_tool(const char* pmpi_name) {
  void* next = plain_dlsym(RTLD_NEXT, pmpi_name + 1);
  Dl_info tool{};
  if (next == nullptr || dladdr(next, &tool) == 0) return nullptr;
  void* handle = dlopen(tool.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  Dl_info owner{};
  const bool defines_both =
      dladdr(plain_dlsym(handle, pmpi_name), &owner) != 0 && owner.dli_fbase == tool.dli_fbase;
  dlclose(handle);
  return defines_both ? nullptr : reinterpret_cast<Function>(next);
}

void connect() {
  void* library = find_mpi_library();
  if (library == nullptr) return;
  Table native{};
  for (std::size_t call = 0; call < call_count; ++call) {
    native[call] = reinterpret_cast<Function>(plain_dlsym(library, pmpi_names[call]));
    tools[call] = next_tool(pmpi_names[call]);
  }
  if (Attach* attach = load_back_end(library))
    __atomic_store_n(&after_loading, attach(native.data(), wrappers.data(), engage), __ATOMIC_RELEASE);
  for (std::size_t call = 0; call < call_count; ++call) {
    const bool wrapped =
        wrappers[call] != nullptr && (call == Init || call == Init_thread || native[call] == nullptr);
    route(call, wrapped ? wrappers[call] : native[call]);
  }
  dlerror();  // the failed look-ups are not the application's
}

template <class... Words>
[[gnu::noinline, gnu::cold]] int first_call(Table& targets, Call call, Words... words) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, connect);
  if (targets[call] == nullptr) {
    std::fprintf(stderr, "compmpi: %s was called, but no library in this process provides it\n",
                 pmpi_names[call] + 1);
    std::abort();
  }
  return reinterpret_cast<int (*)(Words...)>(targets[call])(words...);
}

// Takes the same arguments as the export, which can therefore jump to it without a stack frame.
template <Table& Targets, Call Which, class... Words>
[[gnu::noinline, gnu::cold]] int unresolved(Words... words) {
  return first_call(Targets, Which, words...);
}

template <Table& Targets, Call Which, class... Words>
[[gnu::always_inline]] inline int jump(Words... words) {
  const Function target = __atomic_load_n(&Targets[Which], __ATOMIC_ACQUIRE);
  if (target == nullptr) return unresolved<Targets, Which>(words...);
  return reinterpret_cast<int (*)(Words...)>(target)(words...);
}

}  // namespace

bool is_exported(const char* name) {
  if (name[0] == 'P') ++name;
  if (std::strncmp(name, "MPI_", 4) != 0) return false;
  return std::ranges::any_of(pmpi_names, [=](const char* ours) { return std::strcmp(name, ours + 1) == 0; });
}

#define COMPMPI_EXPORT_AS(symbol, targets, name, arity)                              \
  extern "C" [[gnu::visibility("default")]] int symbol(COMPMPI_LIST_##arity(Word)) { \
    return jump<targets, name>(COMPMPI_LIST_##arity());                              \
  }
#define COMPMPI_EXPORT(name, arity)                       \
  COMPMPI_EXPORT_AS(MPI_##name, mpi_targets, name, arity) \
  COMPMPI_EXPORT_AS(PMPI_##name, pmpi_targets, name, arity)
COMPMPI_CALLS(COMPMPI_EXPORT)

}  // namespace compmpi::front
