// The collectives in which blocks go from rank to rank unchanged: who sends what to whom, and which of it is
// ours.
#include "codecs/float_scope.hpp"
#include "shim/collectives/calls.hpp"
#include "shim/collectives/direct.hpp"
#include "shim/collectives/mirror.hpp"
#include "shim/collectives/ring_allgather.hpp"
#include "shim/mpi/errors.hpp"
#include "shim/mpi/habits.hpp"
#include "shim/transfer/encoder.hpp"

namespace compmpi::collectives {
namespace {

// The blocks that this rank sends, or receives, with the rank at the other end of each.
struct Side {
  Blocks blocks;
  std::size_t size = 0;
  int first_rank = 0;
  const int* ranks = nullptr;  // unless they follow one another

  int rank_of(std::size_t index) const {
    return ranks != nullptr ? ranks[index] : first_rank + static_cast<int>(index);
  }
  bool has_arrays() const { return size == 0 || blocks.has_arrays(); }
};

class Exchange {
 public:
  Exchange(const ExchangeCall& call, Team& team);

  int run();

 private:
  using Wanted = FunctionRef<bool(int rank, std::size_t bytes)>;

  bool is(Collective collective) const { return call_.collective == collective; }
  bool blocking() const { return !call_.request; }
  bool all_know_the_sizes() const;
  bool is_valid() const;
  bool has_own_block() const;  // that it sends to itself
  Block own_block(const Side& side) const { return side.blocks[team_.rank() - side.first_rank]; }
  std::size_t least_bytes() const;
  std::size_t receive_at(std::size_t turn) const;
  std::optional<codecs::Range> range_of_contribution() const;
  Legs legs_of(Wanted wanted) const;
  int run_direct(const std::shared_ptr<Direct>& direct, Direct::Rest rest) const;
  int run_whole(const Choice& choice);
  int run_large_pairs(const Choice& choice);
  std::vector<int> peers_to_try();

  const ExchangeCall& call_;
  Team& team_;
  Side out_;
  Side in_;
  bool in_place_ = false;
  MPI_Count own_count_ = 0;
};

Exchange::Exchange(const ExchangeCall& call, Team& team)
    : call_(call),
      team_(team),
      out_{call.out, static_cast<std::size_t>(team.size())},
      in_{call.in, static_cast<std::size_t>(team.size())} {
  if (is(Collective::neighbor)) {
    const mpi::Neighbours& neighbours = team.neighbours();
    out_ = {call.out, neighbours.destinations.size(), 0, neighbours.destinations.data()};
    in_ = {call.in, neighbours.sources.size(), 0, neighbours.sources.data()};
  } else if (is(Collective::gather) || is(Collective::scatter)) {
    Side& single = is(Collective::gather) ? out_ : in_;
    Side& many = is(Collective::gather) ? in_ : out_;
    in_place_ = call.root == team.rank() && single.blocks.in_place();
    single.size = in_place_ ? 0 : 1;
    single.first_rank = call.root;
    if (call.root != team.rank()) many.size = 0;
  } else if (call.out.in_place()) {
    in_place_ = true;
    out_.blocks = call.in;
    if (is(Collective::allgather) && in_.has_arrays() && call.in.bytes_of(team.rank()) > 0) {
      own_count_ = call.in.counts[team.rank()];
      out_.blocks.address = call.in[team.rank()].address;
    }
    if (is(Collective::allgather))
      out_.blocks = {Blocks::Kind::same, out_.blocks.address, Numbers::all(own_count_), call.in.types};
  }
}

bool Exchange::all_know_the_sizes() const {
  return is(Collective::allgather) ||
         (call_.out.kind < Blocks::Kind::uneven && call_.in.kind < Blocks::Kind::uneven);
}

// Of a block that is worth taking. Where no timing can hand a call back to the MPI library, blocks must be so
// long that our microseconds do not show.
std::size_t Exchange::least_bytes() const {
  const bool tuned = blocking() && all_know_the_sizes() && !is(Collective::neighbor);
  const std::size_t least = settings().smallest_considered();
  if (tuned || settings().min_size || insisted_on(call_.collective)) return least;
  const bool backs_off = blocking() && !(is(Collective::neighbor) && call_.out.kind < Blocks::Kind::uneven);
  const transfer::Job& job = engine->channel.job;
  if (!job.has_fast_links()) return std::max(least, backs_off ? 32 * KiB : 64 * KiB);
  if (settings().terms.loss.allowed()) return 128 * KiB;
  // The rest of an uneven call is a round of empty messages, which on a fast link is a long time.
  return job.has_quick_links() ? 2 * MiB : all_know_the_sizes() ? 128 * KiB : 512 * KiB;
}

bool Exchange::has_own_block() const {
  return !in_place_ && !is(Collective::neighbor) && out_.size > 0 && in_.size > 0 &&
         out_.blocks.bytes_of(team_.rank() - out_.first_rank) > 0;
}

bool Exchange::is_valid() const {
  return team_.communicator().has_rank(call_.root) && call_.request != std::optional<MPI_Request*>(nullptr) &&
         out_.blocks.are_valid(out_.size) && in_.blocks.are_valid(in_.size) &&
         !(mpi::habits.rejects_aliases && has_own_block() &&
           own_block(out_).address == own_block(in_).address);
}

// A neighbour that is listed twice sends two blocks, which must land as they would without us.
std::size_t Exchange::receive_at(std::size_t turn) const {
  if (!is(Collective::neighbor)) return turn;
  const auto form = static_cast<std::size_t>(call_.in.kind) - static_cast<std::size_t>(Blocks::Kind::even);
  const mpi::ReceiveOrder order = mpi::habits.neighbour_order(team_.neighbours().topology, form, blocking());
  return order == mpi::ReceiveOrder::reversed        ? in_.size - 1 - turn
         : order == mpi::ReceiveOrder::pairs_swapped ? turn ^ 1
                                                     : turn;
}

std::optional<codecs::Range> Exchange::range_of_contribution() const {
  if (settings().terms.loss.mode != codecs::Loss::Mode::relative || out_.blocks.kind == Blocks::Kind::same ||
      engine->channel.gpus.are_opaque()) {
    return {};
  }
  codecs::Range range;
  for (std::size_t index = 0; index < out_.size; ++index) {
    if (out_.blocks.bytes_of(index) == 0 || out_.rank_of(index) == MPI_PROC_NULL) continue;
    const UserBlock block(out_.blocks[index]);
    const codecs::Element element = block.buffer().layout.element;
    if (!is_float(element)) continue;
    transfer::PackedReader reader(engine->channel, block.buffer());
    const FloatScope scope;
    range.include(transfer::range_of(reader, element, block.buffer().bytes()));
  }
  return range;
}

Legs Exchange::legs_of(Wanted wanted) const {
  Legs legs;
  const auto add = [&](std::vector<Leg>& to, const Side& side, std::size_t index) {
    const int rank = side.rank_of(index);
    const std::size_t bytes = rank != MPI_PROC_NULL ? side.blocks.bytes_of(index) : 0;
    if (bytes > 0 && (rank != team_.rank() || is(Collective::neighbor)) && wanted(rank, bytes))
      to.push_back({rank, side.blocks[index]});
  };
  for (std::size_t turn = 0; turn < in_.size; ++turn) add(legs.receives, in_, receive_at(turn));
  // Each rank starts with the next one, so that they do not all send to the same.
  const std::size_t first = is(Collective::neighbor) ? 0 : team_.rank() + 1;
  for (std::size_t turn = 0; turn < out_.size; ++turn) add(legs.sends, out_, (first + turn) % out_.size);
  if (has_own_block() && wanted(team_.rank(), own_block(out_).bytes()))
    legs.to_self.emplace(own_block(out_), own_block(in_));
  legs.sends_are_one_block = out_.blocks.kind == Blocks::Kind::same;
  legs.receives_overwrite_sends = in_place_ && is(Collective::alltoall);
  if (is(Collective::allgather)) legs.own_copy = in_.blocks[team_.rank()];
  if (!legs.sends.empty()) legs.range = range_of_contribution();
  return legs;
}

int Exchange::run_direct(const std::shared_ptr<Direct>& direct, Direct::Rest rest) const {
  return blocking() ? direct->run(rest) : Direct::post(direct, rest, *call_.request);
}

int Exchange::run_whole(const Choice& choice) {
  const auto ours = [&](Algorithm algorithm) {
    if (algorithm == Algorithm::ring && blocking())
      return allgather_in_ring(team_, out_.blocks[0], in_.blocks);
    const auto all = [](int, std::size_t) { return true; };
    return run_direct(std::make_shared<Direct>(team_, call_.collective, legs_of(all)), {});
  };
  const bool ring =
      is(Collective::allgather) && blocking() && choice.named_algorithm(team_) != Algorithm::direct;
  if (ring) {
    if (!worth_a_pipeline(call_.collective, choice.bytes)) return choice.leave_to_library();
    return run_fastest(team_, choice, std::array{Algorithm::ring}, ours);
  }
  if (!team_.communicator().exchange_tag()) return choice.leave_to_library();
  // The library's own neighbourhood collectives are direct exchanges too. Programs do not always give every
  // rank the same sizes there, as the standard wants, and a timed call would then hang.
  if (blocking() && !is(Collective::neighbor))
    return run_fastest(team_, choice, std::array{Algorithm::direct}, ours);
  // A direct allgather crosses a link once for each rank behind it.
  const bool wasteful = is(Collective::allgather) && mpi::iallgather_forwards() &&
                        team_.placement_for(call_.collective)->largest_node() > 1;
  if (wasteful && !insisted_on(call_.collective)) return choice.leave_to_library();
  return run_as(team_, choice, Algorithm::direct, ours);
}

// The rest of a blocking call costs some messages of its own. So a pair that has not been compressing lately
// is left to the library for a while, which both its ends know without a word.
std::vector<int> Exchange::peers_to_try() {
  const bool forced = settings().may_force(call_.collective);
  // One count stands for all of such a rank's neighbours, so they can only be taken together.
  const bool inseparable = is(Collective::neighbor) && call_.out.kind == Blocks::Kind::same;
  std::vector<int> peers;
  for (const Side* side : {&out_, &in_}) {
    for (std::size_t index = 0; index < side->size; ++index) {
      const int rank = side->rank_of(index);
      if (rank == MPI_PROC_NULL || side->blocks.bytes_of(index) < least_bytes()) continue;
      if (inseparable || team_.apart(rank) || (forced && rank != team_.rank())) peers.push_back(rank);
    }
  }
  std::ranges::sort(peers);
  peers.erase(std::unique(peers.begin(), peers.end()), peers.end());
  if (inseparable || !blocking() || insisted_on(call_.collective)) return peers;
  std::erase_if(peers, [&](int rank) {
    unsigned& skips = team_.back_offs[rank].skips;
    return skips > 0 && skips-- > 0;
  });
  return peers;
}

// Both ends of a pair know its size, so large pairs can be ours without any agreement. The MPI library does
// the rest.
int Exchange::run_large_pairs(const Choice& choice) {
  const std::vector<int> peers = team_.communicator().exchange_tag() ? peers_to_try() : std::vector<int>();
  if (peers.empty()) return choice.leave_to_library();
  const auto wanted = [&](int rank, std::size_t bytes) {
    return bytes >= least_bytes() && std::ranges::binary_search(peers, rank);
  };
  const auto direct = std::make_shared<Direct>(team_, call_.collective, legs_of(wanted));
  const auto counts_left = [&](const Side& side, const Blocks& given,
                               std::vector<std::byte>& counts) -> const void* {
    if (side.size == 0 || given.in_place()) return given.counts.data();
    const std::size_t width = given.counts.width();
    const bool one_count = given.kind == Blocks::Kind::same;
    const auto* first = static_cast<const std::byte*>(given.counts.data());
    counts.assign(first, first + (one_count ? 1 : side.size) * width);
    for (std::size_t index = 0; index < side.size; ++index) {
      if (wanted(side.rank_of(index), given.bytes_of(index)))
        std::fill_n(counts.data() + (one_count ? 0 : index * width), width, std::byte{0});
    }
    return counts.data();
  };
  const void* out_counts = counts_left(out_, call_.out, direct->rest_counts[0]);
  const void* in_counts = counts_left(in_, call_.in, direct->rest_counts[1]);
  const auto rest = [&] { return exchange_natively(call_, out_counts, in_counts); };

  int rest_error = MPI_SUCCESS;
  const int error = run_as(team_, choice, Algorithm::direct, [&](Algorithm) {
    const int result = run_direct(direct, Direct::Rest(rest));
    if (direct->rest_failed()) rest_error = result;  // it has been raised
    return direct->rest_failed() ? MPI_SUCCESS : result;
  });
  std::vector<int> compressed = direct->compressed_with();
  std::ranges::sort(compressed);
  for (const int rank : blocking() ? std::span(peers) : std::span<const int>()) {
    constexpr unsigned most_misses = 8;
    auto& [skips, misses] = team_.back_offs[rank];
    misses = std::ranges::binary_search(compressed, rank) ? 0 : std::min(misses + 1, most_misses);
    skips = (1U << misses) / 4;
  }
  return rest_error != MPI_SUCCESS ? rest_error : error;
}

int Exchange::run() {
  const auto as_given = [&] {
    return exchange_natively(call_, call_.out.counts.data(), call_.in.counts.data());
  };
  if (!out_.has_arrays() || !in_.has_arrays()) return as_given();
  const std::size_t largest =
      std::max(out_.blocks.largest_bytes(out_.size), in_.blocks.largest_bytes(in_.size));
  // Open MPI's nonblocking in-place exchange garbles blocks, or hangs, if some counts are zero. So it gets no
  // rest, and since a rank cannot tell whether others have large blocks, it gets no small calls either.
  const bool indivisible = in_place_ && is(Collective::alltoall) && !blocking() && !all_know_the_sizes();
  const bool small = largest < least_bytes() && !indivisible;
  const Choice choice{call_.collective,
                      is(Collective::allgather) && !small ? in_.blocks.total_bytes(in_.size) : largest,
                      settings().report ? out_.blocks.total_bytes(out_.size) : 0, as_given};
  const bool agreed = all_know_the_sizes() && !is(Collective::neighbor);
  if (small ||
      settings().algorithm_for(call_.collective, team_.communicator().lineage(),
                               agreed ? std::optional(choice.bytes) : std::nullopt) == Algorithm::native ||
      team_.placement_for(call_.collective) == nullptr || !is_valid()) {
    return choice.leave_to_library();
  }
  return all_know_the_sizes() || indivisible ? run_whole(choice) : run_large_pairs(choice);
}

}  // namespace

int exchange(const ExchangeCall& call) {
  Team* team = Team::of(call.comm);
  if (team != nullptr) return Exchange(call, *team).run();
  return exchange_natively(call, call.out.counts.data(), call.in.counts.data());
}

}  // namespace compmpi::collectives
