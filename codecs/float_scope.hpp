#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace compmpi {

// Gives our arithmetic IEEE defaults whatever the application has set (traps, rounding, flush to zero), and
// hands back its modes and flags untouched. The arithmetic must read from and write to memory, or sit in
// another function: compilers move register-only operations across these barriers.
class FloatScope {
 public:
#if defined(__x86_64__)
  // <cfenv> would also save the x87 unit, which we do not use, at ten times the cost.
  FloatScope() : saved_(_mm_getcsr()) {
    constexpr unsigned all_traps_masked = 0x1f80;
    _mm_setcsr(all_traps_masked);
    asm volatile("" ::: "memory");
  }
  ~FloatScope() {
    asm volatile("" ::: "memory");
    _mm_setcsr(saved_);
  }
#else
  FloatScope() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~FloatScope() { std::fesetenv(&saved_); }
#endif
  FloatScope(const FloatScope&) = delete;
  FloatScope& operator=(const FloatScope&) = delete;

 private:
#if defined(__x86_64__)
  unsigned saved_;
#else
  std::fenv_t saved_{};
#endif
};

}  // namespace compmpi
