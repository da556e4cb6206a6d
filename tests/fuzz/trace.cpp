// The parts of a trace as they are inside their compressed frames, and then the input as a whole file.
#include <sys/mman.h>
#include <unistd.h>

#include "trace/file.hpp"

namespace {

using namespace compmpi::trace;

template <class Read>
void refused_or_read(Read read) {
  try {
    read();
  } catch (const std::runtime_error&) {  // a refusal is a good outcome
  }
}

void read_structure(int ranks, std::size_t events, std::string_view bytes) {
  const Forms forms(ranks);
  for (const Group& group : parse_groups(forms, bytes, std::string(4 * events, '\1'), Purpose::keeping)) {
    for (const Event& event : group.events_of(forms, group.ranks.runs.back().last())) to_string(event);
    group.program.occurrences(group.events.size());
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  refused_or_read([&] { parse_summary(input); });
  if (size > 2) refused_or_read([&] { read_structure(1 + data[0], data[1] % 8, input.substr(2)); });

  static const int file = memfd_create("trace", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != std::ssize(input)) return -1;
  refused_or_read([] { read_trace("/proc/self/fd/" + std::to_string(file)); });
  return 0;
}
