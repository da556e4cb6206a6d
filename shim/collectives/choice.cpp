#include "shim/collectives/choice.hpp"

#include <bit>

#include "shim/mpi/errors.hpp"

namespace compmpi::collectives {
namespace {

policy::Timing totals_so_far() {
  const transfer::Channel& channel = engine->channel;
  const auto left_alone = [&](policy::Reason reason) {
    return channel.statistics.left_alone[static_cast<std::size_t>(reason)];
  };
  return {policy::steady_ns(), channel.meter.read().codec_ns,
          channel.statistics.total().wire_bytes - left_alone(policy::Reason::same_node).wire_bytes,
          left_alone(policy::Reason::measuring).messages};
}

// Ranks start together, so that a late one does not count against the algorithm.
int run_timed(Team& team, const Choice& choice, Algorithm algorithm, OurCall run, policy::Tuner& tuner) {
  call_natively([&] { return native.Barrier(team.comm()); });
  const policy::Timing before = totals_so_far();
  const int error = run_as(team, choice, algorithm, run);
  const policy::Timing after = totals_so_far();
  std::array<std::int64_t, 4> most = {after.ns - before.ns, after.codec_ns - before.codec_ns,
                                      after.wire_bytes - before.wire_bytes, after.probes - before.probes};
  call_natively([&] {
    return native.Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_INT64_T, MPI_MAX, team.comm());
  });
  tuner.record({most[0], most[1], most[2], most[3], static_cast<std::int64_t>(choice.bytes)});
  return error;
}

}  // namespace

int call_natively(NativeCall call) {
  if (!p2p::any_active()) return p2p::call_unlocked(&call);
  engine->operations.progress();
  const int error = p2p::call_unlocked(&call);
  engine->operations.finish_matched_orphans();
  return error;
}

int Choice::leave_to_library() const {
  engine->channel.statistics.count(collective, Algorithm::native, contributed);
  return native_call();
}

std::optional<Algorithm> Choice::named_algorithm(const Team& team) const {
  return settings().algorithm_for(collective, team.communicator().lineage(), bytes);
}

bool insisted_on(Collective collective) {
  const std::optional<Algorithm> named = settings().algorithms[collective];
  return named ? named != Algorithm::native : settings().may_force(collective);
}

bool worth_a_pipeline(Collective collective, std::size_t bytes) {
  constexpr std::size_t usual_least_bytes = 16 * KiB;
  return bytes >= settings().smallest_considered() &&
         (bytes >= usual_least_bytes || settings().min_size || insisted_on(collective));
}

int run_as(Team& team, const Choice& choice, Algorithm algorithm, OurCall run) {
  if (algorithm == Algorithm::native) return choice.leave_to_library();
  engine->channel.statistics.count(choice.collective, algorithm, choice.contributed);
  const transfer::Meter::Running running(engine->channel.meter);
  const int error = run(algorithm);
  engine->operations.finish_matched_orphans();
  return error == MPI_SUCCESS ? error : mpi::raise(team.comm(), error);
}

int run_fastest(Team& team, const Choice& choice, std::span<const Algorithm> ours, OurCall run) {
  if (choice.named_algorithm(team) || insisted_on(choice.collective))
    return run_fixed(team, choice, ours.front(), run);
  // Where ours has no better shape, only compression can win, and on fast links it wins little.
  const bool same_shape = ours.front() == Algorithm::direct || team.size() == 2;
  const transfer::Job& job = engine->channel.job;
  const bool library_is_favoured =
      (same_shape ? job.has_fast_links() : job.has_quick_links()) && !settings().terms.loss.allowed();
  const int size_class = static_cast<int>(std::bit_width(choice.bytes));
  policy::Tuner& tuner =
      team.tuners.try_emplace({choice.collective, size_class}, ours, library_is_favoured).first->second;
  const auto [algorithm, timed] = tuner.next();
  return timed ? run_timed(team, choice, algorithm, run, tuner) : run_as(team, choice, algorithm, run);
}

int run_fixed(Team& team, const Choice& choice, Algorithm ours, OurCall run) {
  return run_as(team, choice, choice.named_algorithm(team).value_or(ours), run);
}

}  // namespace compmpi::collectives
