#undef _FORTIFY_SOURCE  // it forbids jumping to another stack
#include "tests/gpu/emulator.hpp"

#include <ucontext.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>

#include "codecs/float_scope.hpp"
#include "tests/gpu/emulator_controls.hpp"

namespace compmpi::gpu::vendor {
namespace {

using test::device_tag_shift;

[[noreturn]] void fail(const char* problem) {
  std::fprintf(stderr, "emulated GPU: %s\n", problem);
  std::abort();
}

// Counts arrivals, and lets all go when the last has come.
struct Barrier {
  unsigned waiting = 0;
  unsigned generation = 0;
};

struct Block;

struct Fiber {
  std::array<std::byte, 48 * KiB> stack;
  std::jmp_buf place;
  Block* block;
  unsigned index;
  const Barrier* barrier = nullptr;  // that it waits at
  unsigned generation = 0;
  bool done = true;
};

struct Block {
  std::array<Fiber, threads> fibers;
  unsigned index = 0;
  unsigned running = 0;
  std::vector<std::uint64_t> shared;
  Barrier all;
  std::array<Barrier, threads / wave_width> waves;
  std::array<std::array<unsigned, threads>, 2> shuffled;
};

struct Machine {
  test::EmulatorControls controls{};
  std::map<std::uintptr_t, std::size_t> pinned;
  Context context = -1;
  int busy_streams = 0;

  std::vector<std::unique_ptr<Block>> blocks;
  const std::function<void(void*)>* body = nullptr;
  unsigned block_count = 0;
  Fiber* fiber = nullptr;
  std::jmp_buf scheduler;
};

Machine& machine = *new Machine;  // programs communicate from exit handlers

// swapcontext() would make a system call each time.
[[gnu::noinline]] void switch_to(std::jmp_buf& from, std::jmp_buf& to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void fiber_main() {
  for (Fiber& fiber = *machine.fiber;;) {
    switch_to(fiber.place, machine.scheduler);
    (*machine.body)(fiber.block->shared.data());
    fiber.done = true;
    --fiber.block->running;
  }
}

[[gnu::noinline]] void start(Fiber& fiber) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  makecontext(&context, fiber_main, 0);
  machine.fiber = &fiber;
  if (_setjmp(machine.scheduler) == 0) setcontext(&context);
}

void wait_at(Barrier& barrier, unsigned members) {
  if (++barrier.waiting == members) barrier = {0, barrier.generation + 1};
  Fiber& fiber = *machine.fiber;
  if (barrier.waiting == 0) return;
  fiber.barrier = &barrier;
  fiber.generation = barrier.generation;
  switch_to(fiber.place, machine.scheduler);
  fiber.barrier = nullptr;
}

// Gives each thread that can go on a turn. The order alternates, so that a missing barrier shows.
void step(Block& block, bool backwards) {
  bool stuck = true;
  for (unsigned turn = 0; turn < threads; ++turn) {
    Fiber& fiber = block.fibers[backwards ? threads - 1 - turn : turn];
    if (fiber.done || (fiber.barrier != nullptr && fiber.barrier->generation == fiber.generation)) continue;
    stuck = false;
    machine.fiber = &fiber;
    switch_to(machine.scheduler, fiber.place);
  }
  if (stuck) fail("not all threads reach a barrier");
}

void run_grid(unsigned count, std::size_t shared_bytes, const std::function<void(void*)>& body) {
  const FloatScope scope;
  const unsigned resident = std::min(count, machine.controls.resident_blocks);
  while (machine.blocks.size() < resident) {
    Block& block = *machine.blocks.emplace_back(new Block);
    for (unsigned index = 0; index < threads; ++index) {
      block.fibers[index].block = &block;
      block.fibers[index].index = index;
      start(block.fibers[index]);
    }
  }
  machine.body = &body;
  machine.block_count = count;
  for (unsigned started = 0, busy = 1, round = 0; busy > 0; ++round) {
    busy = 0;
    for (unsigned slot = resident; slot-- > 0;) {
      Block& block = *machine.blocks[slot];
      if (block.running == 0 && started < count) {
        block.index = count - ++started;  // no order is promised
        block.running = threads;
        block.shared.assign(shared_bytes / 8 + 1, 0xdeadbeef'abad1dea);
        for (Fiber& fiber : block.fibers) fiber.done = false;
      }
      if (block.running > 0) step(block, (round + slot) % 3 == 0), ++busy;
    }
  }
}

std::uintptr_t bits_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

void* untagged(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(bits_of(address) & ((std::uintptr_t{1} << device_tag_shift) - 1));
}

bool is_pinned(const void* address) {
  auto after = machine.pinned.upper_bound(bits_of(address));
  return after != machine.pinned.begin() && (--after, bits_of(address) < after->first + after->second);
}

}  // namespace

unsigned thread_index() { return machine.fiber->index; }
unsigned block_index() { return machine.fiber->block->index; }
unsigned block_count() { return machine.block_count; }
void synchronise() { wait_at(machine.fiber->block->all, threads); }
void pause() { switch_to(machine.fiber->place, machine.scheduler); }

unsigned shuffle_up(unsigned value, unsigned lanes) {
  const unsigned index = thread_index();
  Block& block = *machine.fiber->block;
  Barrier& wave = block.waves[index / wave_width];
  auto& values = block.shuffled[wave.generation % 2];
  values[index] = value;
  wait_at(wave, wave_width);
  return index % wave_width >= lanes ? values[index - lanes] : value;
}

std::optional<Context> context_of(const void* address) {
  if (bits_of(address) - bits_of(machine.controls.managed.data()) < machine.controls.managed.size_bytes())
    return 0;
  return context_numbered(static_cast<int>(bits_of(address) >> device_tag_shift) - 1);
}

int device_count() { return test::emulated_devices; }

std::optional<Context> context_numbered(int number) {
  return number >= 0 && number < test::emulated_devices ? std::optional(number) : std::nullopt;
}

void* reach_address(const void* address) {
  if (!context_of(address) && !is_pinned(address)) fail("a kernel was given pageable memory");
  return untagged(address);
}

Current::Current(Context context) : before_(std::exchange(machine.context, context)) {}
Current::~Current() { machine.context = before_; }

Error allocate(Memory memory, void** address, std::size_t bytes) {
  if (machine.context < 0) fail("no device is current");
  if (machine.controls.out_of_memory) return "out of memory";
  *address = std::aligned_alloc(256, round_up(bytes, 256));
  std::memset(*address, 0xa5, std::min(bytes, 4 * MiB));
  if (memory == Memory::pinned) machine.pinned[bits_of(*address)] = bytes;
  if (memory == Memory::device) *address = test::on_device(*address, machine.context);
  return nullptr;
}

Error release(Memory /*memory*/, void* address) {
  machine.pinned.erase(bits_of(address));
  std::free(untagged(address));
  return nullptr;
}

Error Stream::wait() {
  machine.controls.most_busy_streams = std::max(machine.controls.most_busy_streams, machine.busy_streams);
  machine.busy_streams -= work_.empty() ? 0 : 1;
  for (const auto& work : std::exchange(work_, {})) {
    if (machine.controls.error == nullptr) work();
  }
  return machine.controls.error;
}

Error Stream::zero(void* address, std::size_t bytes) {
  machine.busy_streams += work_.empty() ? 1 : 0;
  work_.emplace_back([to = reach_address(address), bytes] { std::memset(to, 0, bytes); });
  return nullptr;
}

Error Stream::copy(void* to, const void* from, std::size_t bytes) {
  if (!context_of(to)) machine.controls.bytes_copied_down += static_cast<std::int64_t>(bytes);
  if (!context_of(from)) machine.controls.bytes_copied_up += static_cast<std::int64_t>(bytes);
  machine.busy_streams += work_.empty() ? 1 : 0;
  work_.emplace_back([=] { std::memmove(untagged(to), untagged(from), bytes); });
  return nullptr;
}

Error Stream::launch(unsigned blocks, std::size_t shared_bytes, const std::function<void(void*)>& body) {
  if (blocks == 0) return "invalid configuration";
  ++machine.controls.launches;
  machine.busy_streams += work_.empty() ? 1 : 0;
  work_.emplace_back([=] { run_grid(blocks, shared_bytes, body); });
  return nullptr;
}

extern "C" [[gnu::visibility("default")]] test::EmulatorControls* compmpi_emulator_controls() {
  return &machine.controls;
}

}  // namespace compmpi::gpu::vendor
