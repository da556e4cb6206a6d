// Which GPU runtimes the process has, and what the MPI library can do with their memory.
#pragma once

#include <array>
#include <atomic>
#include <string_view>

namespace compmpi::mpi {

// Only the first two have plug-ins. HIP runs on HSA, but so does OpenMP offloading.
enum class Vendor : unsigned char { cuda, hip, hsa, level_zero };
constexpr std::array<std::string_view, 2> plugin_names = {"cuda", "hip"};

constexpr unsigned bit_of(Vendor vendor) { return 1U << static_cast<unsigned>(vendor); }

// A bit for each vendor that has been found.
inline std::atomic<unsigned> gpu_runtimes{0};

// Python loads its GPU runtime long after MPI_Init. Looking again costs little unless something has been
// loaded.
unsigned look_for_gpu_runtimes();

// Whether the MPI library takes that vendor's device pointers. To be asked after MPI_Init.
bool is_gpu_aware(Vendor vendor);

}  // namespace compmpi::mpi
