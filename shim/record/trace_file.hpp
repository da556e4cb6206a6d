// Merges the ranks' shares of a trace, and writes the file.
#pragma once

#include <cstdio>

#include "shim/transfer/channel.hpp"
#include "trace/file.hpp"

namespace compmpi::record {

// Makes the path absolute. Returns a message if no trace can be written there.
std::string settle_trace_path(std::string& path);

// Blocks of the file that would take too much memory, in a temporary file until the end.
class Overflow {
 public:
  void add(const std::vector<trace::Group>& groups);  // throws std::runtime_error
  std::size_t blocks() const { return blocks_; }
  void rewind();
  std::string next();  // empty if it cannot be read

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::size_t blocks_ = 0;
};

struct Share {
  trace::Summary summary;
  std::vector<trace::Group> groups;
};

// Collective. If any rank has a `failure`, no trace is written, and the rank says why.
void write_trace(const transfer::Job& job, const trace::Forms& forms, Share share, Overflow& overflow,
                 std::string failure);

}  // namespace compmpi::record
