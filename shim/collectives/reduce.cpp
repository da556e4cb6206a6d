// Allreduce, Reduce and Reduce_scatter.
#include "shim/collectives/mirror.hpp"
#include "shim/collectives/operators.hpp"
#include "shim/collectives/pipeline.hpp"
#include "shim/collectives/plans/algorithms.hpp"

namespace compmpi::collectives {
namespace {

class Reducer {
 public:
  Reducer(const ReduceCall& call, Team& team);

  int run();

 private:
  bool scatters() const { return call_.collective == Collective::reduce_scatter; }
  bool is_valid() const;
  std::vector<Algorithm> algorithms() const;
  Plan plan_for(Algorithm algorithm) const;
  void share_out_loss(const Plan& plan, Work& work) const;
  int run(Algorithm algorithm) const;
  int leave_floats_to_library(const Choice& choice);

  const ReduceCall& call_;
  Team& team_;
  bool in_place_;
  bool has_result_;
  Block contribution_;
  Block result_;
  std::size_t bytes_ = 0;
  const Placement* placement_ = nullptr;
};

Reducer::Reducer(const ReduceCall& call, Team& team)
    : call_(call),
      team_(team),
      in_place_(call.contribution == MPI_IN_PLACE),
      has_result_(call.collective != Collective::reduce || call.root == team.rank()),
      contribution_{in_place_ ? call.result : const_cast<void*>(call.contribution), 0, call.type},
      result_{call.result, has_result_ ? call.counts[team.rank()] : 0, call.type} {
  for (int rank = 0; rank < (scatters() ? team.size() : 1); ++rank) {
    if (call.counts[rank] < 0) return;
    contribution_.count += call.counts[rank];
  }
  bytes_ = contribution_.bytes();
}

bool Reducer::is_valid() const {
  if (!team_.communicator().has_rank(call_.root) || !contribution_.is_valid()) return false;
  if (!has_result_) return !in_place_;
  return result_.is_valid() && call_.contribution != call_.result;
}

// The first is the one for floating point, so it depends on sizes and placement alone.
std::vector<Algorithm> Reducer::algorithms() const {
  using enum Algorithm;
  const int nodes = placement_->nodes();
  if (scatters()) return {ring};
  if (call_.collective == Collective::reduce) {
    if (nodes == 2) return {chain};
    return fills_a_chain(bytes_, nodes) ? std::vector{chain, binary} : std::vector{binary, chain};
  }
  const Algorithm few_hops = nodes <= 4 ? recursive_doubling : binary;
  return bytes_ / nodes >= 8 * KiB ? std::vector{ring, few_hops} : std::vector{few_hops, ring};
}

Plan Reducer::plan_for(Algorithm algorithm) const {
  const int rank = team_.rank();
  if (scatters()) {
    const std::size_t item_bytes = mpi::message_bytes(1, call_.type);
    std::vector<Span> blocks;
    for (std::size_t owner = 0, offset = 0; owner < static_cast<std::size_t>(team_.size()); ++owner) {
      blocks.push_back({static_cast<std::int64_t>(offset), call_.counts[owner] * item_bytes});
      offset += blocks.back().bytes;
    }
    return ring_reduce_scatter(*placement_, rank, blocks);
  }
  if (call_.collective == Collective::reduce)
    return forest_reduce(*placement_, rank, call_.root, bytes_, degree_of(algorithm));
  if (algorithm == Algorithm::ring) return ring_allreduce(*placement_, rank, bytes_);
  if (algorithm == Algorithm::binary)
    return forest_allreduce(*placement_, rank, bytes_, degree_of(algorithm));
  return recursive_doubling_allreduce(*placement_, rank, bytes_);
}

// Partial results stay on one grid. Adding a contribution and rounding again thus rounds that contribution,
// once, and adds whole steps; and a sum that outgrows the grid travels exactly, so nothing overflows.
void Reducer::share_out_loss(const Plan& plan, Work& work) const {
  using Mode = codecs::Loss::Mode;
  find_rule(work, team_, bytes_);
  policy::Terms& terms =
      work.terms.emplace(settings().terms_for(call_.collective, work.element, bytes_, work.rule));
  const bool by_zfp = terms.codec ? terms.codec == codecs::CodecId::zfp : terms.loss.mode == Mode::rate;
  const bool by_grid = !by_zfp && terms.loss.mode != Mode::rate && (!terms.codec || may_lose(*terms.codec));
  if (!is_float(work.element) || call_.op == MPI_PROD || !(by_zfp || by_grid)) terms.loss = {};
  if (!terms.loss.allowed()) return;

  double half_range = 0;
  if (terms.loss.mode == Mode::relative) {
    work.note(find_range(work, bytes_));
    half_range = codecs::half_width_of(work.range);
    call_natively(
        [&] { return native.Allreduce(MPI_IN_PLACE, &half_range, 1, MPI_DOUBLE, MPI_MAX, call_.comm); });
  }
  // The extreme of values on a grid is on it already.
  terms.loss = codecs::share_of(terms.loss, half_range, by_grid && call_.op != MPI_SUM ? 1 : plan.roundings);
  if (by_grid) work.reduction->rounding = codecs::tolerance_for(terms.loss, work.element, codecs::Range{});
  if (by_zfp) terms.force = true;  // only encoding shows what zfp loses, so no timing may decide against it
}

int Reducer::run(Algorithm algorithm) const {
  const Reduction reduction{call_.op, call_.type, mpi::layout_of(call_.type).element};
  const bool together = result_.count == 0 || result_.gpu() == contribution_.gpu();
  const Space space(together ? contribution_.gpu() : nullptr, bytes_, reduction);
  const Contiguous contribution(contribution_, space);
  Contiguous result(result_, space);
  if (in_place_ && scatters()) result.detach();  // it would overwrite the blocks of other ranks
  const Plan plan = plan_for(algorithm);
  Work work{call_.collective, *placement_,       space,    contribution.data(),
            result.data(),    reduction.element, reduction};
  work.note(contribution.load());
  share_out_loss(plan, work);
  const int error = run_pipeline(team_, plan, work);
  return error != MPI_SUCCESS ? error : result.store();
}

// Times the call, so that the report can tell whether letting us have it would pay.
int Reducer::leave_floats_to_library(const Choice& choice) {
  constexpr std::int64_t slow_ns_per_byte = 3;
  if (!settings().report || bytes_ < 64 * KiB) return choice.leave_to_library();
  const std::int64_t start_ns = policy::steady_ns();
  const int error = choice.leave_to_library();
  const std::int64_t ns = policy::steady_ns() - start_ns;
  if (ns < slow_ns_per_byte * static_cast<std::int64_t>(bytes_)) team_.float_reductions_are_slow = false;
  policy::Statistics& statistics = engine->channel.statistics;
  statistics.float_reduction_ns += ns;
  statistics.slow_float_reduction_ns += team_.float_reductions_are_slow ? ns : 0;
  return error;
}

int Reducer::run() {
  const auto native_call = [this] { return reduce_natively(call_); };
  const Choice choice{call_.collective, bytes_, bytes_, native_call};
  const bool blocks_too_small = scatters() && bytes_ / team_.size() < settings().smallest_considered() &&
                                !insisted_on(call_.collective);
  if (!worth_a_pipeline(call_.collective, bytes_) || blocks_too_small) return choice.leave_to_library();
  const Arithmetic arithmetic = arithmetic_of(call_.op, call_.type);
  placement_ = arithmetic != Arithmetic::unknown ? team_.placement_for(call_.collective) : nullptr;
  if (placement_ == nullptr || !is_valid()) return choice.leave_to_library();

  const auto ours = [this](Algorithm algorithm) { return run(algorithm); };
  if (arithmetic == Arithmetic::exact) return run_fastest(team_, choice, algorithms(), ours);
  const codecs::Element element = mpi::layout_of(call_.type).element;
  const policy::Rule* rule =
      settings().rule_for({call_.collective, element, bytes_, team_.communicator().lineage()});
  const bool allowed =
      settings().reorder || settings().terms_for(call_.collective, element, bytes_, rule).loss.allowed();
  return allowed ? run_fixed(team_, choice, algorithms().front(), ours) : leave_floats_to_library(choice);
}

}  // namespace

int reduce(const ReduceCall& call) {
  Team* team = Team::of(call.comm);
  if (team == nullptr || call.counts.data() == nullptr) return reduce_natively(call);
  return Reducer(call, *team).run();
}

}  // namespace compmpi::collectives
