// A program that looks MPI's calls up on the library's own handle, as ctypes and Julia do, would bypass us
// and get heads as data. So we define dlsym too.
#pragma once

namespace compmpi::front {

// What dlsym would be without us, when called from this library.
void* plain_dlsym(void* handle, const char* name);

// Called on every look-up, since whatever a program loads, it looks something up in before using it.
inline void (*after_loading)() = nullptr;

// Whether this is MPI_X or PMPI_X for one of our calls.
bool is_exported(const char* name);

}  // namespace compmpi::front
