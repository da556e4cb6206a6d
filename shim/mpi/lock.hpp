#pragma once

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
    if (enabled_) mutex_.lock();
  }
  void unlock() {
    if (enabled_) mutex_.unlock();
  }

  // Gives other threads a turn.
  void relax() {
    if (!enabled_) return;
    mutex_.unlock();
    std::this_thread::yield();
    mutex_.lock();
  }

 private:
  bool enabled_ = false;
  std::recursive_mutex mutex_;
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
