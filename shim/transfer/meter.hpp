#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "policy/link.hpp"
#include "policy/sampler.hpp"
#include "shim/mpi/lock.hpp"
#include "shim/transfer/core_share.hpp"

namespace compmpi::transfer {

// Measures how fast data reaches this rank. Its clock runs only inside MPI calls, so that the program's own
// work never looks like a slow link, and it counts all arrivals, since concurrent messages share the wire.
class Meter {
 public:
  struct Reading {
    std::int64_t waited_ns = 0;
    std::int64_t codec_ns = 0;
    std::int64_t transport_ns = 0;  // in calls that moved bytes
    std::int64_t arrived_bytes = 0;

    Reading operator-(const Reading& earlier) const {
      return {waited_ns - earlier.waited_ns, codec_ns - earlier.codec_ns, transport_ns - earlier.transport_ns,
              arrived_bytes - earlier.arrived_bytes};
    }
  };

  // The clock runs while one of these lives.
  class Running {
   public:
    explicit Running(Meter& meter) : meter_(meter) {
      if (meter_.depth_++ > 0) return;
      meter_.started_ns_ = policy::steady_ns();
      meter_.core.enter(meter_.started_ns_);
      if (meter_.started_ns_ - meter_.stopped_ns_ > longest_pause_ns)
        meter_.attentive_since_ns_ = meter_.totals_.waited_ns;
    }
    ~Running() {
      if (--meter_.depth_ > 0) return;
      meter_.stopped_ns_ = policy::steady_ns();
      meter_.core.leave(meter_.stopped_ns_);
      meter_.totals_.waited_ns += meter_.stopped_ns_ - meter_.started_ns_;
    }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;

   private:
    Meter& meter_;
  };

  CoreShare core;

  Reading read() const {
    Reading reading = totals_;
    if (depth_ > 0) reading.waited_ns += policy::steady_ns() - started_ns_;
    return reading;
  }

  // Whether the rank has stayed in MPI calls ever since the clock showed `waited_ns`.
  bool attentive_since(std::int64_t waited_ns) const { return attentive_since_ns_ <= waited_ns; }

  // Runs a codec, and returns how long it took. The host's run without the lock.
  template <class Work>
  std::int64_t time_device(Work work) {
    const std::int64_t start_ns = policy::steady_ns();
    work();
    const std::int64_t ns = policy::steady_ns() - start_ns;
    totals_.codec_ns += ns;
    return ns;
  }
  template <class Work>
  std::int64_t time_codec(Work work) {
    return time_device([&] {
      const Unlocked unlocked;
      work();
    });
  }

  // Makes a call that may move bytes, and returns whether it took long enough to have done so.
  template <class Call>
  bool time_transport(Call call) {
    constexpr std::int64_t idle_call_ns = 2500;
    const std::int64_t start_ns = policy::steady_ns();
    call();
    const std::int64_t ns = policy::steady_ns() - start_ns;
    if (ns > idle_call_ns) totals_.transport_ns += ns;
    return ns > idle_call_ns;
  }

  void add_arrival(std::size_t bytes) { totals_.arrived_bytes += static_cast<std::int64_t>(bytes); }

  // Called for each long send: whether a fair part of as much has arrived lately.
  bool was_answered(std::size_t bytes) {
    const auto sent = static_cast<std::int64_t>(bytes);
    const std::int64_t answers = std::min(totals_.arrived_bytes - matched_bytes_, sent) - sent / 8;
    matched_bytes_ = totals_.arrived_bytes - std::max<std::int64_t>(answers, 0);
    return answers >= 0;
  }

  // An uncompressed message has arrived for a receive that was posted at `posted`.
  void add_plain_message(int peer, std::size_t bytes, const Reading& posted) {
    add_arrival(bytes);
    add_plain_wait(peer, bytes, posted);
  }

  void add_plain_wait(int peer, std::size_t bytes, const Reading& posted) {
    auto& waits = plain_waits_[key_of(peer, bytes)];
    std::shift_right(waits.begin(), waits.end(), 1);
    waits[0] = read() - posted;
  }

  // The shortest wait among the latest such messages, less our codecs' time, a late sender being the usual
  // cause of longer ones; or 0. Each message is reported once. The caller holds a FloatScope.
  double take_plain_ns_per_byte(int peer, std::size_t message_bytes) {
    const auto found = plain_waits_.find(key_of(peer, message_bytes));
    if (found == plain_waits_.end()) return 0;
    double least = 0;
    for (const Reading& wait : std::exchange(found->second, {})) {
      if (wait.arrived_bytes == 0) continue;
      const double ns_per_byte =
          static_cast<double>(std::max<std::int64_t>(wait.waited_ns - wait.codec_ns, 1)) /
          static_cast<double>(wait.arrived_bytes);
      least = least == 0 ? ns_per_byte : std::min(least, ns_per_byte);
    }
    return least;
  }

 private:
  static constexpr std::int64_t longest_pause_ns = 20'000;  // a loop around MPI_Test counts as one call

  static std::int64_t key_of(int peer, std::size_t bytes) {
    return 2 * std::int64_t{peer} + (bytes < policy::bulk_bytes ? 0 : 1);
  }

  Reading totals_;
  std::int64_t matched_bytes_ = 0;  // of those that have arrived, with sends
  unsigned depth_ = 0;
  std::int64_t started_ns_ = 0;
  std::int64_t stopped_ns_ = 0;
  std::int64_t attentive_since_ns_ = 0;
  std::unordered_map<std::int64_t, std::array<Reading, 4>> plain_waits_;
};

}  // namespace compmpi::transfer
