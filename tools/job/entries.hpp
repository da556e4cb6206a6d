// What the module of each MPI ABI exports to the command. Each runs from MPI_Init to MPI_Finalize.
#pragma once

#include <functional>
#include <string>
#include <vector>

extern "C" {

[[gnu::visibility("default")]] void compmpi_replay(const char* trace_path);

// Each node's first rank is asked for a text. Rank 0 gets them all. Returns the number of ranks.
[[gnu::visibility("default")]] int compmpi_survey(const std::function<std::string()>& ask,
                                                  std::vector<std::string>& texts);
}
