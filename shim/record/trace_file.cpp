#include "shim/record/trace_file.hpp"

#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "shim/mpi/sizes.hpp"

namespace compmpi::record {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// All transfers have ended by now, so their tags are free.
constexpr int merging_tag = transfer::receipt_tag(0);
constexpr int overflow_tag = transfer::chunk_tag(0);

std::string partial_path(const std::string& path) { return path + ".part" + std::to_string(getpid()); }

bool write(std::FILE* file, std::string_view bytes) {
  return file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
}

// Synchronous, so that blocks do not pile up at their receiver.
void send(const transfer::Job& job, int to, int tag, std::string_view bytes) {
  native.Ssend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, tag, job.side);
}

std::string receive(const transfer::Job& job, int from, int tag) {
  MPI_Status status;
  native.Probe(from, tag, job.side, &status);
  std::string bytes(mpi::received_bytes(status), '\0');
  native.Recv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, status.MPI_SOURCE, tag, job.side,
              MPI_STATUS_IGNORE);
  return bytes;
}

// A binomial tree, in which each rank takes in the ranks just above its own. What is too irregular to merge
// stays behind.
void merge_to_root(const transfer::Job& job, const trace::Forms& forms, Share& share, Overflow& overflow,
                   std::string& failure) {
  constexpr std::size_t most_passed_on = 2 * MiB;
  int distance = 1;
  for (; distance < job.ranks && job.rank % (2 * distance) == 0; distance *= 2) {
    if (job.rank + distance >= job.ranks) continue;
    std::array<std::string, 3> parts;
    for (std::string& part : parts) part = receive(job, job.rank + distance, merging_tag);
    try {
      share.summary.add(trace::parse_summary(parts[0]));
      merge(forms, share.groups, parse_groups(forms, parts[1], parts[2], trace::Purpose::merging));
      if (serialise_structure(share.groups, trace::Purpose::merging).size() > most_passed_on)
        overflow.add(std::exchange(share.groups, {}));
    } catch (const std::exception& cause) {
      failure = cause.what();
      share.groups.clear();
    }
  }
  if (job.rank == 0) return;
  for (const std::string& part :
       {serialise(share.summary), serialise_structure(share.groups, trace::Purpose::merging),
        serialise_timings(share.groups, trace::Purpose::merging)}) {
    send(job, job.rank - distance, merging_tag, part);
  }
}

// Takes all the blocks, whether or not they can be written. Returns why they could not.
std::string write_file(const transfer::Job& job, const Share& share, Overflow& overflow,
                       std::uint64_t blocks) {
  const std::string& path = job.settings.trace_path;
  const std::string partial = partial_path(path);
  const File file(std::fopen(partial.c_str(), "wb"), std::fclose);
  std::string failure;
  const auto check = [&](bool worked) {
    if (!worked && failure.empty()) failure = std::strerror(errno);
  };
  check(file != nullptr);
  try {
    check(write(file.get(), trace::file_start(share.summary) + file_block(share.groups)));
  } catch (const std::exception& cause) {
    failure = cause.what();
  }
  for (std::uint64_t i = 0; i < blocks; ++i) {
    const std::string block =
        i < overflow.blocks() ? overflow.next() : receive(job, MPI_ANY_SOURCE, overflow_tag);
    if (block.empty()) failure = "a rank could not read its temporary file";
    check(write(file.get(), block));
  }
  check(write(file.get(), trace::file_end(blocks + 1)) && std::fflush(file.get()) == 0 &&
        fsync(fileno(file.get())) == 0);
  if (failure.empty()) check(std::rename(partial.c_str(), path.c_str()) == 0);
  if (!failure.empty()) std::remove(partial.c_str());
  return failure;
}

}  // namespace

std::string settle_trace_path(std::string& path) {
  if (path.empty()) return {};
  const std::string problem = "COMPMPI_TRACE=" + path + " cannot be written: ";
  std::error_code error;
  path = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error),
                                           error);  // the program may change its directory
  if (error) return problem + error.message();
  if (std::filesystem::exists(path, error) && !std::filesystem::is_regular_file(path, error))
    return problem + "it is not a regular file";
  const std::string partial = partial_path(path);
  if (!File(std::fopen(partial.c_str(), "wb"), std::fclose)) return problem + std::strerror(errno);
  std::remove(partial.c_str());
  return {};
}

void Overflow::add(const std::vector<trace::Group>& groups) {
  const std::string block = file_block(groups);
  const std::size_t size = block.size();
  if (!file_) file_.reset(std::tmpfile());
  if (!write(file_.get(), {reinterpret_cast<const char*>(&size), sizeof(size)}) || !write(file_.get(), block))
    throw std::runtime_error(std::string("cannot write a temporary file: ") + std::strerror(errno));
  ++blocks_;
}

void Overflow::rewind() {
  if (file_ && std::fseek(file_.get(), 0, SEEK_SET) != 0) file_.reset();
}

std::string Overflow::next() {
  std::size_t size = 0;
  if (!file_ || std::fread(&size, sizeof(size), 1, file_.get()) != 1) return {};
  std::string block(size, '\0');
  return std::fread(block.data(), 1, size, file_.get()) == size ? block : std::string();
}

void write_trace(const transfer::Job& job, const trace::Forms& forms, Share share, Overflow& overflow,
                 std::string failure) {
  native.Barrier(job.side);  // no rank is still discarding what arrives
  merge_to_root(job, forms, share, overflow, failure);
  std::array<std::uint64_t, 2> sums = {overflow.blocks(), failure.empty() ? 0U : 1U};
  native.Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_UINT64_T, MPI_SUM, job.side);
  const auto [blocks, failures] = sums;
  overflow.rewind();
  if (failures == 0 && job.rank == 0) failure = write_file(job, share, overflow, blocks);
  for (std::size_t i = 0; failures == 0 && job.rank != 0 && i < overflow.blocks(); ++i)
    send(job, 0, overflow_tag, overflow.next());
  if (!failure.empty())
    std::fprintf(stderr, "compmpi: warning: no trace was written; on rank %d: %s\n", job.rank,
                 failure.c_str());
}

}  // namespace compmpi::record
