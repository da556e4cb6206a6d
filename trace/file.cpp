#include "trace/file.hpp"

#include <zstd.h>

#include <cstring>
#include <fstream>
#include <memory>

namespace compmpi::trace {
namespace {

constexpr std::string_view signature = "compmpi trace\n";
constexpr std::size_t most_frame_bytes = 16 * MiB;

enum class Part : char { summary = 'S', structure = 'C', timings = 'T', end = 'E' };

std::string frame(Part part, std::string_view bytes) {
  if (bytes.size() > most_frame_bytes) throw std::runtime_error("a part of the trace is too large");
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, bytes.size() < 32 * KiB ? 19 : 3);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  constexpr std::size_t header = 1 + sizeof(std::uint32_t);
  std::string framed(header + ZSTD_compressBound(bytes.size()), static_cast<char>(part));
  const std::size_t size =
      ZSTD_compress2(context.get(), &framed[header], framed.size() - header, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  store(reinterpret_cast<std::byte*>(&framed[1]), static_cast<std::uint32_t>(size));
  framed.resize(header + size);
  return framed;
}

class FrameReader {
 public:
  explicit FrameReader(const std::string& path) : file_(path, std::ios::binary) {
    std::string start(signature.size() + 1, '\0');
    file_.read(start.data(), std::ssize(start));
    if (!file_.is_open() || file_.bad()) throw std::runtime_error(std::strerror(errno));
    if (!file_ || !start.starts_with(signature)) throw std::runtime_error("it is not a trace of compmpi's");
    if (start.back() < 1 || start.back() > trace_format) {
      throw std::runtime_error("it has format " + std::to_string(static_cast<unsigned char>(start.back())) +
                               ", and this version of compmpi reads formats 1 to " +
                               std::to_string(trace_format));
    }
    position = start.size();
  }

  bool next_is(Part part) { return file_.peek() == static_cast<char>(part); }
  bool at_end() { return file_.peek() == std::ifstream::traits_type::eof(); }

  std::string read(Part part) {
    const std::string header = take(1 + sizeof(std::uint32_t));
    const auto size = load<std::uint32_t>(&header[1]);
    if (header[0] != static_cast<char>(part) || size > ZSTD_compressBound(most_frame_bytes)) throw Damaged();
    const std::string compressed = take(size);
    const auto length = ZSTD_getFrameContentSize(compressed.data(), size);
    if (length > most_frame_bytes) throw Damaged();
    std::string bytes(length, '\0');
    if (ZSTD_decompress(bytes.data(), length, compressed.data(), size) != length) throw Damaged();
    return bytes;
  }

  std::size_t position = 0;

 private:
  std::string take(std::size_t length) {
    std::string bytes(length, '\0');
    if (!file_.read(bytes.data(), std::ssize(bytes))) throw std::runtime_error("it is cut short");
    position += length;
    return bytes;
  }

  std::ifstream file_;
};

TraceFile read_once(const std::string& path,
                    const std::function<void(const Summary&, const Forms&, Group&)>& visit) {
  FrameReader in(path);
  TraceFile trace{parse_summary(in.read(Part::summary))};
  const Forms forms(trace.summary.ranks);
  std::map<std::uint32_t, std::int64_t> ranks_by_segment;
  std::uint64_t blocks = 0;
  for (; in.next_is(Part::structure); ++blocks) {
    const std::size_t start = in.position;
    const std::string structure = in.read(Part::structure);
    trace.structure_bytes += in.position - start;
    for (Group& group : parse_groups(forms, structure, in.read(Part::timings), Purpose::keeping)) {
      if ((ranks_by_segment[group.segment] += group.ranks.size()) > trace.summary.ranks) throw Damaged();
      if (visit) visit(trace.summary, forms, group);
    }
  }
  if (in.read(Part::end) != std::to_string(blocks) || !in.at_end()) throw Damaged();
  trace.bytes = in.position;
  return trace;
}

}  // namespace

std::string file_start(const Summary& summary) {
  return std::string(signature) + static_cast<char>(trace_format) + frame(Part::summary, serialise(summary));
}

std::string file_block(const std::vector<Group>& groups) {
  return frame(Part::structure, serialise_structure(groups, Purpose::keeping)) +
         frame(Part::timings, serialise_timings(groups, Purpose::keeping));
}

std::string file_end(std::uint64_t blocks) { return frame(Part::end, std::to_string(blocks)); }

TraceFile read_trace(const std::string& path,
                     const std::function<void(const Summary&, const Forms&, Group&)>& visit) {
  try {
    TraceFile checked = read_once(path, {});
    return visit ? read_once(path, visit) : checked;
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error("cannot read " + path + ": " + failure.what());
  }
}

Calls::Calls(const std::string& path, int rank) : rank_(rank) {
  summary_ = read_trace(path, [&](const Summary&, const Forms&, Group& group) {
               if (group.ranks.contains(rank)) segments_[group.segment] = std::move(group);
             }).summary;
}

void Calls::for_each(const std::function<void(const Event&, const Pattern&)>& visit) const {
  const Forms forms(summary_.ranks);
  for (const auto& segment : segments_) {
    const Group& group = segment.second;
    const std::vector<Event> events = group.events_of(forms, rank_);
    group.program.expand([&](std::size_t index) { visit(events[index], group.events[index]); });
  }
}

}  // namespace compmpi::trace
