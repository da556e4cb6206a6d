// What the threads of a block do together. Every one of them must make each of these calls.
#pragma once

#include <array>
#include <cstdint>

#include COMPMPI_VENDOR_HEADER

namespace compmpi::gpu::kernels {

using namespace vendor;
using Word = std::uint32_t;
using Wide = unsigned long long;

template <class To, class From>
COMPMPI_DEVICE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(to));
  return to;
}

template <class T>
COMPMPI_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

COMPMPI_DEVICE Word words_for(Word count, Word in_a_word) { return (count + in_a_word - 1) / in_a_word; }

// In shared memory.
class Team {
 public:
  struct Sum {
    Word before;  // of the lower threads
    Word total;
  };

  COMPMPI_DEVICE Sum sum(Word value) {
    const Word so_far = scan(value, [](Word a, Word b) { return a + b; });
    Sum sum{so_far - value, 0};
    COMPMPI_UNROLL for (unsigned wave = 0; wave < waves; ++wave) {
      sum.before += wave < thread_index() / wave_width ? totals_[wave] : 0;
      sum.total += totals_[wave];
    }
    return sum;
  }

  COMPMPI_DEVICE Word any_bits(Word value) {
    return reduce(value, [](Word a, Word b) { return a | b; });
  }
  COMPMPI_DEVICE Word least(Word value) {
    return reduce(value, [](Word a, Word b) { return lesser(a, b); });
  }

  // Thread 0's value.
  COMPMPI_DEVICE Word share(Word value) {
    synchronise();
    if (thread_index() == 0) totals_[0] = value;
    synchronise();
    return totals_[0];
  }

 private:
  static constexpr unsigned waves = threads / wave_width;

  // Within each wave, this thread included. Leaves each wave's total in shared memory.
  template <class Operator>
  COMPMPI_DEVICE Word scan(Word value, Operator combine) {
    const unsigned lane = thread_index() % wave_width;
    COMPMPI_UNROLL for (unsigned distance = 1; distance < wave_width; distance *= 2) {
      const Word lower = shuffle_up(value, distance);
      if (lane >= distance) value = combine(lower, value);
    }
    synchronise();
    if (lane == wave_width - 1) totals_[thread_index() / wave_width] = value;
    synchronise();
    return value;
  }

  template <class Operator>
  COMPMPI_DEVICE Word reduce(Word value, Operator combine) {
    scan(value, combine);
    Word total = totals_[0];
    COMPMPI_UNROLL for (unsigned wave = 1; wave < waves; ++wave) total = combine(total, totals_[wave]);
    return total;
  }

  std::array<Word, 2> totals_;  // as many on the host as on any device
};

}  // namespace compmpi::gpu::kernels
