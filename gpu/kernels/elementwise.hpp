// The kernels that look at one value at a time.
#pragma once

#include "gpu/kernels/ledger.hpp"
#include "gpu/kernels/values.hpp"

namespace compmpi::gpu::kernels {

struct Nothing {};

template <class Visit>
COMPMPI_DEVICE void for_each_index(std::size_t count, Visit visit) {
  const std::size_t stride = std::size_t{block_count()} * threads;
  for (std::size_t i = block_index() * threads + thread_index(); i < count; i += stride) visit(i);
}

template <class T>
struct CombineValues {
  using Shared = Nothing;

  const T* operand;
  Sink<T> sink;
  std::size_t count;

  COMPMPI_DEVICE void operator()(Shared& /*memory*/) const {
    for_each_index(count, [&](std::size_t i) { sink.put(i, operand[i]); });
  }
};

template <class Quantiser>
struct RoundValues {
  using Shared = Nothing;
  using Bits = typename Quantiser::Bits;

  Quantiser quantiser;
  const Bits* values;
  Bits* rounded;
  std::size_t count;

  COMPMPI_DEVICE void operator()(Shared& /*memory*/) const {
    for_each_index(count, [&](std::size_t i) {
      const Bits bits = values[i];
      const Bits steps = quantiser.quantise(bits);
      rounded[i] = quantiser.fine(bits, steps) ? quantiser.dequantise(steps) : bits;
    });
  }
};

// Integers in the order of the floats that they stand for, none of them 0; and back.
template <class Bits>
constexpr Bits key_of(Bits bits) {
  return (bits & sign_bit<Bits>) != 0 ? ~bits : bits | sign_bit<Bits>;
}
template <class Bits>
constexpr Bits bits_of_key(Bits key) {
  return (key & sign_bit<Bits>) != 0 ? key & ~sign_bit<Bits> : ~key;
}

template <class Bits>
struct FindRange {
  struct Shared {
    Team team;
    Wide high_key;
    Wide low_key;  // of the lowest value's negative
  };

  const Bits* values;
  std::size_t count;
  Ledger* ledger;
  Report* report;

  COMPMPI_DEVICE void operator()(Shared& memory) const {
    if (thread_index() == 0) memory.high_key = memory.low_key = 0;
    synchronise();
    Bits high = 0;
    Bits low = 0;
    for_each_index(count, [&](std::size_t i) {
      const Bits bits = values[i];
      if ((bits & ~sign_bit<Bits>) >= infinity<Bits>) return;
      const Bits key = key_of(bits);
      high = key > high ? key : high;
      low = static_cast<Bits>(~key) > low ? ~key : low;
    });
    atomic_max(&memory.high_key, high);
    atomic_max(&memory.low_key, low);
    synchronise();
    if (thread_index() == 0) ledger->include(memory.high_key, memory.low_key);
    ledger->close(memory.team, 0, 0, report, [](Word, Report&) {});
  }
};

// Between packed bytes and a buffer of a derived datatype.
template <class Unit>
struct MoveUnits {
  using Shared = Nothing;

  Scattering scattering;
  std::int64_t offset;  // of `packed` in the message
  Unit* packed;
  std::size_t count;
  bool gathers;

  COMPMPI_DEVICE void operator()(Shared& /*memory*/) const {
    for_each_index(count, [&](std::size_t i) {
      const auto position = static_cast<std::int64_t>(offset + i * sizeof(Unit));
      const std::int64_t item = position / scattering.item_bytes;
      const std::int64_t within = position - item * scattering.item_bytes;
      const Run* run = scattering.runs;
      for (Word left = scattering.run_count; left > 1; left -= left / 2) {
        if (run[left / 2].packed_offset <= within) run += left / 2;
      }
      const std::int64_t in_item = run->offset - scattering.runs->offset + within - run->packed_offset;
      auto* place = reinterpret_cast<Unit*>(scattering.first_run + (item * scattering.extent + in_item));
      if (gathers) packed[i] = *place;
      if (!gathers) *place = packed[i];
    });
  }
};

}  // namespace compmpi::gpu::kernels
