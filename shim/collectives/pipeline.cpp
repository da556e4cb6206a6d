#include "shim/collectives/pipeline.hpp"

#include "policy/hash.hpp"
#include "shim/collectives/stage.hpp"

namespace compmpi::collectives {
namespace {

// A stage never waits for its receivers, which is what keeps a ring free of deadlock. So memory is bounded by
// running the plan on one slice of the message after another.
class Pipeline {
 public:
  Pipeline(Team& team, const Plan& plan, const Work& work) : run_{team, plan, work} {
    run_.error = work.error;
  }

  int run() {
    const std::size_t slices = divide_up(run_.plan.bytes, slice_bytes());
    const std::uint64_t number = run_.team.pipelines_run++;
    for (std::size_t slice = 0; slice < slices; ++slice) {
      while (too_much_unacknowledged()) wait_for_receipts();
      run_.key = hash_of(run_.team.communicator().id(), number, slice);
      run_slice(slice, slices);
    }
    while (!sends_done()) idle();
    channel_.reap();
    return run_.error;
  }

 private:
  static constexpr std::size_t most_stages = 64;

  std::size_t slice_bytes() const {
    constexpr std::size_t least_for_a_rank = 32 * KiB;
    return std::max(std::clamp(settings().memory / 4, 256 * KiB, 16 * MiB),
                    least_for_a_rank * run_.team.size());
  }

  void run_slice(std::size_t slice, std::size_t slices) {
    const std::vector<Step>& steps = run_.plan.steps;
    run_.values.assign(steps.size(), nullptr);
    for (std::size_t next = 0; next < steps.size() || !stages_.empty();) {
      for (; next < steps.size() && stages_.size() < most_stages; ++next) {
        const Span part = part_of(steps[next].bytes, slice, slices);
        if (part.bytes > 0) stages_.emplace_back(run_, next, part);
      }
      bool moved = false;
      for (Stage& stage : stages_) moved = stage.advance() || moved;
      while (!stages_.empty() && stages_.front().done()) stages_.pop_front();
      if (std::exchange(run_.awaits_slot, false)) channel_.reap();
      sends_done();
      if (std::exchange(run_.awaits_opening, false)) engine->openings.listen_through(run_.lookout);
      if (!run_.lookout.empty()) channel_.meter.time_transport([&] { run_.lookout.look(); });
      if (!moved) idle();
    }
  }

  // Also what moves the MPI library on while this rank does nothing but encode.
  bool sends_done() {
    std::deque<std::shared_ptr<transfer::Outgoing>>& sending = run_.sending;
    while (!sending.empty() && sending.front()->poll() && sending.front()->all_posted()) sending.pop_front();
    return sending.empty();
  }

  // A rank that runs ahead fills its receivers' queues, which slows them down further.
  // The receivers of these are in this call or an earlier one, so their receipts are sure to come.
  bool too_much_unacknowledged() {
    auto& transfers = run_.team.unacknowledged;
    while (!transfers.empty() && transfers.front()->held_bytes() == 0) transfers.pop_front();
    constexpr std::size_t most_transfers = 256;
    constexpr std::size_t most_bytes = 512 * KiB;
    std::size_t bytes = 0;
    for (const auto& transfer : transfers) bytes += transfer->held_bytes();
    return transfers.size() > most_transfers || bytes > most_bytes;
  }

  void wait_for_receipts() {
    channel_.reap();
    idle();
  }

  static void idle() {
    if (p2p::any_active()) engine->operations.progress();
    state_lock.relax();
  }

  transfer::Channel& channel_ = engine->channel;
  Run run_;
  std::deque<Stage> stages_;
};

}  // namespace

void find_rule(Work& work, const Team& team, std::size_t own_bytes) {
  const policy::Traffic traffic{work.collective, work.element, own_bytes, team.communicator().lineage()};
  work.rule = settings().rule_for(traffic);
  if (!work.reduction) work.element = element_under(work.rule, traffic);
}

int find_range(Work& work, std::size_t own_bytes) {
  const codecs::Loss loss = settings().terms_for(work.collective, work.element, own_bytes, work.rule).loss;
  if (loss.mode != codecs::Loss::Mode::relative || !is_float(work.element) || own_bytes == 0)
    return MPI_SUCCESS;
  DenseSource source(work.space, work.own, own_bytes);
  work.range = transfer::range_of(source, work.element, own_bytes);
  return source.error();
}

int run_pipeline(Team& team, const Plan& plan, const Work& work) {
  // If memory runs out, the MPI library still has receives into the pipeline's buffers, so they stay
  // allocated.
  auto* pipeline = new Pipeline(team, plan, work);
  const int error = pipeline->run();
  delete pipeline;
  return error;
}

}  // namespace compmpi::collectives
