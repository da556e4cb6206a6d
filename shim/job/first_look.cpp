#include "shim/job/first_look.hpp"

#include <cmath>

#include "codecs/float_scope.hpp"

namespace compmpi::job {
namespace {

constexpr std::size_t long_head_bytes = 32 * 1029;  // just over 32 KiB, and not a size that programs use

// All ranks swap bytes at once with their counterparts on the next node and the one before, so that those
// which share a port get their share of it.
class Swap {
 public:
  explicit Swap(const transfer::Job& job) : job_(job) {
    const auto elsewhere = std::ranges::find_if(job.nodes, [&](int node) { return node != job.nodes[0]; });
    const auto distance = static_cast<int>(elsewhere - job.nodes.begin());
    peers_ = {(job.rank + distance) % job.ranks, (job.rank + job.ranks - distance) % job.ranks};
  }

  // A rank's quickest round, as the geometric mean over those whose peers are on other nodes; infinity if
  // there are none.
  double ns_per_byte(int rounds, std::size_t bytes) const {
    std::vector<std::byte> buffer(2 * bytes);
    double least = HUGE_VAL;
    for (int round = 0; round < rounds; ++round) {
      const std::int64_t start_ns = policy::steady_ns();
      run(buffer.data(), static_cast<int>(bytes / 2));
      least = std::min(least,
                       static_cast<double>(policy::steady_ns() - start_ns + 1) / static_cast<double>(bytes));
    }
    // In integers, so that all ranks get the same sum.
    constexpr double unit = 1024;
    std::array<std::int64_t, 2> sums{};
    if (!job_.shares_node(peers_[0]) && !job_.shares_node(peers_[1]))
      sums = {std::lround(unit * std::log2(least)), 1};
    native.Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_INT64_T, MPI_SUM, job_.side);
    if (sums[1] == 0) return HUGE_VAL;
    // Rounded, as hosts' maths libraries may differ in the last bit.
    return std::ceil(unit * std::exp2(static_cast<double>(sums[0]) / static_cast<double>(sums[1]) / unit) -
                     1e-7) /
           unit;
  }

 private:
  void run(std::byte* buffer, int each) const {
    std::array<MPI_Request, 4> requests{};
    for (std::size_t i = 0; i < requests.size(); ++i) {
      std::byte* part = buffer + i * each;
      i < 2
          ? native.Irecv(part, each, MPI_BYTE, peers_[i], transfer::parting_tag, job_.side, &requests[i])
          : native.Isend(part, each, MPI_BYTE, peers_[i % 2], transfer::parting_tag, job_.side, &requests[i]);
    }
    native.Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  }

  const transfer::Job& job_;
  std::array<int, 2> peers_{};
};

double measure(const transfer::Job& job) {
  const Swap swap(job);
  swap.ns_per_byte(1, 2);  // opens the connections
  // A slow link gives itself away at once, and is spared the rest. These rounds also spend a token bucket's
  // burst.
  if (const double first = swap.ns_per_byte(2, 48 * KiB); first > 3.8) return first;
  constexpr double latency_share = 0.25;  // two round trips over TCP
  return std::max(swap.ns_per_byte(3, 224 * KiB) - latency_share, 0.1);
}

}  // namespace

void look_at_links(transfer::Job& job) {
  policy::Settings& settings = job.settings;
  if (!job.spans_nodes || !job.may_compress() || settings.may_force_anything()) return;
  const FloatScope scope;
  job.link_ns_per_byte = settings.link_ns_per_byte;
  if (!job.link_ns_per_byte && settings.nodes.empty()) {
    if (const double measured = measure(job); std::isfinite(measured)) job.link_ns_per_byte = measured;
  }
  if (job.has_fast_links() && !settings.min_size && settings.rules.empty())
    settings.head_bytes = std::max(settings.head_bytes, long_head_bytes);
}

}  // namespace compmpi::job
