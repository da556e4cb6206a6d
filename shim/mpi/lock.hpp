#pragma once

#include <atomic>
#include <mutex>
#include <thread>

namespace compmpi {

// Guards all of the back end's state under MPI_THREAD_MULTIPLE; at lower levels it does nothing. It is given
// up while a codec runs and between two polls. Error handlers may call MPI while it is held, so it is
// recursive.
class Lock {
 public:
  void enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }

  void lock() {
    if (!enabled_ || mutex_.try_lock()) return;
    ++waiting_;
    mutex_.lock();
    --waiting_;
  }
  void unlock() {
    if (enabled_) mutex_.unlock();
  }

  // Gives other threads a turn: at once if they are waiting for the lock, and now and then for the core.
  void relax() {
    constexpr unsigned polls_between_yields = 16;
    if (!enabled_ || (waiting_.load(std::memory_order_relaxed) == 0 && ++polls_ % polls_between_yields != 0))
      return;
    mutex_.unlock();
    std::this_thread::yield();
    lock();
  }

 private:
  bool enabled_ = false;
  std::recursive_mutex mutex_;
  std::atomic<unsigned> waiting_{0};
  unsigned polls_ = 0;
};

inline Lock state_lock;

struct Locked {
  Locked() { state_lock.lock(); }
  ~Locked() { state_lock.unlock(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
};

struct Unlocked {
  Unlocked() { state_lock.unlock(); }
  ~Unlocked() { state_lock.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
};

}  // namespace compmpi
