// A trace file: a signature, a summary, blocks of groups, and an end. docs/guided.md gives the layout.
#pragma once

#include <functional>

#include "trace/serial.hpp"

namespace compmpi::trace {

constexpr int trace_format = 2;  // a file of format 1 is also one of format 2

// The parts of a file, to be written in this order. There may be any number of blocks.
std::string file_start(const Summary& summary);
std::string file_block(const std::vector<Group>& groups);
std::string file_end(std::uint64_t blocks);

struct TraceFile {
  Summary summary;
  std::size_t bytes = 0;
  std::size_t structure_bytes = 0;  // of those, the calls and their order
};

// Checks the whole file before it calls visit() with each group. Throws std::runtime_error, which names the
// file and the cause.
TraceFile read_trace(const std::string& path,
                     const std::function<void(const Summary&, const Forms&, Group&)>& visit = {});

// One rank's calls.
class Calls {
 public:
  Calls(const std::string& path, int rank);

  const Summary& summary() const { return summary_; }

  // Calls visit(event, pattern) for each, in order.
  void for_each(const std::function<void(const Event&, const Pattern&)>& visit) const;

 private:
  int rank_;
  Summary summary_;
  std::map<std::uint32_t, Group> segments_;
};

}  // namespace compmpi::trace
