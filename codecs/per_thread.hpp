#pragma once

#include <pthread.h>

namespace compmpi {

// This thread's own T, made on first use and freed when the thread ends. A thread_local object would be gone
// before the main thread's exit handlers run, and programs communicate from those.
template <class T>
T& per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* object) { delete static_cast<T*>(object); });
    return made;
  }();
  auto* object = static_cast<T*>(pthread_getspecific(key));
  if (object == nullptr) {
    object = new T;
    pthread_setspecific(key, object);
  }
  return *object;
}

}  // namespace compmpi
