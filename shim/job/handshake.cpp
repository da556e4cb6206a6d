#include "shim/job/handshake.hpp"

#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <thread>

#include "codecs/float_scope.hpp"
#include "shim/job/first_look.hpp"
#include "shim/job/parting.hpp"
#include "shim/job/report_file.hpp"
#include "shim/record/trace_file.hpp"

namespace compmpi::job {
namespace {

using namespace std::chrono_literals;

struct Greeting {
  transfer::Nonce nonce;
  std::uint64_t settings_bytes;
};

// Differs if the byte order does, too.
constexpr std::uint64_t our_version =
    0x636d70690000 + (transfer::protocol_version << 8) + codecs::chunk_version;

// A rank without the library never joins in, or answers with the program's own collectives, so no step that
// comes before all ranks have shown their version may block.
class Deadline {
 public:
  Deadline(double seconds, int rank) : seconds_(seconds) {
    const FloatScope scope;
    // The lowest rank that is waiting gives up first, and ends the others before they repeat its message.
    const double turn = rank < 8 ? rank : 5 + std::log2(rank);
    end_ns_ = start_ns_ + static_cast<std::int64_t>(1e9 * (seconds + 0.5 * turn));
  }

  void wait(int error, MPI_Request* request) const {
    for (int done = 0; error == MPI_SUCCESS; error = native.Test(request, &done, MPI_STATUS_IGNORE)) {
      if (done != 0) return;
      const std::int64_t now_ns = policy::steady_ns();
      if (now_ns > end_ns_) break;
      std::this_thread::sleep_for(now_ns - start_ns_ > 1'000'000'000 ? 100us : 0us);
      std::this_thread::yield();
    }
    fail();
  }

 private:
  [[noreturn]] void fail() const {
    while (policy::steady_ns() < end_ns_) std::this_thread::sleep_for(10ms);
    std::fprintf(
        stderr,
        "compmpi: error: some ranks did not answer within %g s (COMPMPI_INIT_TIMEOUT). Every rank must load "
        "the same libcompmpi.so: start the program as `mpirun ... compmpi run PROGRAM`, or pass LD_PRELOAD "
        "on to all ranks (Open MPI: -x LD_PRELOAD).\n",
        seconds_);
    std::this_thread::sleep_for(50ms);  // launchers drop output that is still in transit
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    std::_Exit(EXIT_FAILURE);
  }

  double seconds_;
  std::int64_t start_ns_ = policy::steady_ns();
  std::int64_t end_ns_;
};

// The lowest rank that has a complaint makes it, and all ranks leave.
void stop_if_any(const std::string& complaint, const transfer::Job& job) {
  int first = complaint.empty() ? job.ranks : job.rank;
  native.Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, job.side);
  if (first == job.ranks) return;
  if (first == job.rank) std::fprintf(stderr, "compmpi: error: %s\n", complaint.c_str());
  leave_together(job);
  PMPI_Finalize();
  std::exit(EXIT_FAILURE);
}

// Rank 0's greeting, once all ranks have shown the same version.
Greeting greet(transfer::Job& job, const Deadline& deadline, std::size_t settings_bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  // In this every rank sends at once. One that has only listened takes 10 ms to accept a connection under
  // Open MPI.
  deadline.wait(native.Ibarrier(MPI_COMM_WORLD, &request), &request);
  deadline.wait(native.Comm_idup(MPI_COMM_WORLD, &job.side, &request), &request);
  native.Comm_set_errhandler(job.side, MPI_ERRORS_RETURN);
  // Under OR, a word and its complement come back unchanged only if all ranks gave the same.
  std::array<std::uint64_t, 5> words = {our_version, ~our_version};
  if (job.rank == 0) {
    std::random_device entropy;
    std::uniform_int_distribution<std::uint64_t> any_word;
    words = {our_version, ~our_version, any_word(entropy), any_word(entropy), settings_bytes};
  }
  deadline.wait(
      native.Iallreduce(MPI_IN_PLACE, words.data(), words.size(), MPI_UINT64_T, MPI_BOR, job.side, &request),
      &request);
  const bool same = words[0] == our_version && words[1] == ~our_version;
  if (!same) stop_if_any("the ranks have loaded different versions of libcompmpi.so", job);
  return {{words[2], words[3]}, words[4]};
}

// Each rank's node, named after the node's first rank.
std::vector<int> find_nodes(const transfer::Job& job) {
  std::vector<int> nodes(job.ranks);
  if (const std::string& pretended = job.settings.nodes; !pretended.empty()) {
    for (std::size_t rank = 0; rank < nodes.size(); ++rank)
      nodes[rank] = pretended[rank % pretended.size()] - '0';
    return nodes;
  }
  MPI_Comm node = MPI_COMM_NULL;
  native.Comm_split_type(job.side, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &node);
  MPI_Group group = MPI_GROUP_NULL;
  int size = 0;
  const int first = 0;
  PMPI_Comm_group(node, &group);
  PMPI_Group_size(group, &size);
  PMPI_Group_translate_ranks(group, 1, &first, job.everyone, &nodes[job.rank]);
  PMPI_Group_free(&group);
  native.Comm_free(&node);
  if (size < job.ranks) native.Allreduce(MPI_IN_PLACE, nodes.data(), job.ranks, MPI_INT, MPI_MAX, job.side);
  return nodes;
}

std::string unmet_need(transfer::Job& job) {
  policy::Settings& settings = job.settings;
  if (!settings.enable) return {};
  if (settings.may_use_zfp() && !codecs::zfp_load_error().empty()) {
    return "the settings ask for zfp, which rank " + std::to_string(job.rank) +
           " cannot load: " + std::string(codecs::zfp_load_error());
  }
  if (job.rank != 0) return {};
  const std::string problem = settle_report_path(settings.report_path);
  return problem.empty() ? record::settle_trace_path(settings.trace_path) : problem;
}

}  // namespace

transfer::Job handshake(policy::Environment environment) {
  transfer::Job job;
  PMPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
  const std::string timeout_name = "COMPMPI_INIT_TIMEOUT";
  const policy::ParsedSettings own = policy::parse_settings({{timeout_name, environment[timeout_name]}});

  if (job.rank == 0) policy::add_profile_text(environment);
  std::string packed = policy::pack(environment);
  const Greeting greeting = greet(job, Deadline(own.settings.init_timeout_seconds, job.rank), packed.size());
  job.nonce = greeting.nonce;
  if (job.rank != 0) packed.assign(greeting.settings_bytes, '\0');
  // A broadcast would leave one-way connections: see parting.cpp.
  native.Allreduce(MPI_IN_PLACE, packed.data(), static_cast<int>(packed.size()), MPI_BYTE, MPI_BOR, job.side);
  const policy::ParsedSettings parsed = policy::parse_settings(policy::unpack(packed));
  job.settings = parsed.settings;
  for (const std::string& warning : parsed.warnings) {
    if (job.rank == 0) std::fprintf(stderr, "compmpi: warning: %s\n", warning.c_str());
  }
  stop_if_any(!parsed.error.empty() ? parsed.error : !own.error.empty() ? own.error : unmet_need(job), job);

  PMPI_Comm_group(job.side, &job.everyone);
  if (job.settings.enable) job.nodes = find_nodes(job);
  job.spans_nodes = std::ranges::adjacent_find(job.nodes, std::not_equal_to()) != job.nodes.end();
  look_at_links(job);
  int* highest_tag = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest_tag, &found);
  job.highest_tag = *highest_tag;
  return job;
}

}  // namespace compmpi::job
