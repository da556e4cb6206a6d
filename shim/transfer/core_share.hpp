#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <thread>
#include <utility>

namespace compmpi::transfer {

// Measures how much of a core this rank gets. MPI libraries poll, so inside their calls it asks for all of
// one.
class CoreShare {
 public:
  // The thread's clock takes a system call, so it is read seldom.
  void enter(std::int64_t now_ns) {
    constexpr std::int64_t interval_ns = 2'000'000;
    if (now_ns - entered_ns_ < interval_ns) return;
    entered_ns_ = now_ns;
    cpu_at_entry_ns_ = thread_cpu_ns();
    thread_ = std::this_thread::get_id();
  }

  void leave(std::int64_t now_ns) {
    constexpr std::int64_t remembered_ns = 200'000'000;
    if (thread_ == std::thread::id()) return;
    if (std::exchange(thread_, {}) != std::this_thread::get_id()) return;
    wall_ns_ += now_ns - entered_ns_;
    cpu_ns_ += thread_cpu_ns() - cpu_at_entry_ns_;
    for (; wall_ns_ > remembered_ns; wall_ns_ /= 2) cpu_ns_ /= 2;
  }

  // How many times longer work takes than on a core of its own, in percent.
  unsigned crowding_percent() const {
    return static_cast<unsigned>(
        std::clamp<std::int64_t>(100 * wall_ns_ / std::max<std::int64_t>(cpu_ns_, 1), 100, 400));
  }

 private:
  static std::int64_t thread_cpu_ns() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }

  std::int64_t entered_ns_ = 0;
  std::int64_t cpu_at_entry_ns_ = 0;
  std::thread::id thread_;             // that is being timed
  std::int64_t wall_ns_ = 40'000'000;  // one interruption is no crowd
  std::int64_t cpu_ns_ = wall_ns_;
};

}  // namespace compmpi::transfer
