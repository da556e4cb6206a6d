#include "shim/collectives/mirror.hpp"

#include <list>

#include "shim/mpi/errors.hpp"

namespace compmpi::collectives {
namespace {

// Has each block at the same offset as the program's buffer. The memory between blocks is never touched.
class Mirror {
 public:
  Mirror(const Blocks& blocks, std::size_t count) : address_(const_cast<void*>(blocks.address)) {
    transfer::Gpus& gpus = engine->channel.gpus;
    if (blocks.kind == Blocks::Kind::same) count = std::min<std::size_t>(count, 1);
    if (count == 0 || !blocks.has_arrays() || !blocks.are_valid(count)) return;
    MPI_Count low = std::numeric_limits<MPI_Count>::max();
    MPI_Count high = std::numeric_limits<MPI_Count>::min();
    bool needed = false;
    for (std::size_t index = 0; index < count; ++index) {
      if (blocks.bytes_of(index) == 0) continue;
      const Block& block = blocks_.emplace_back(blocks[index]);
      needed = needed || gpus.need_staging(block.address, block.count, block.type);
      const mpi::Layout layout = mpi::layout_of(block.type);
      const MPI_Count first = blocks.offset_of(index) + layout.first_byte;
      const MPI_Count last = first + (block.count - 1) * layout.extent;
      low = std::min({low, first, last});
      high = std::max({high, first + layout.span, last + layout.span});
    }
    if (!needed) {
      blocks_.clear();
      return;
    }
    low &= ~MPI_Count{63};
    memory_ = engine->channel.pool.take(high - low);
    shift_ = memory_.get() - mpi::offset_by(address_, low);
    for (const Block& block : blocks_) holds_.emplace_back(block.type);
  }

  bool is_needed() const { return memory_ != nullptr; }
  void* address() const { return mpi::offset_by(address_, shift_); }

  int load() const {
    return for_each([](const Block& original, const Block& image) { return copy(original, image); });
  }
  int store() const {
    return for_each([](const Block& original, const Block& image) { return copy(image, original); });
  }

 private:
  template <class Copy>
  int for_each(Copy copy_block) const {
    for (const Block& block : blocks_) {
      const int error =
          copy_block(block, Block{mpi::offset_by(block.address, shift_), block.count, block.type});
      if (error != MPI_SUCCESS) return error;
    }
    return MPI_SUCCESS;
  }

  void* address_;
  MPI_Count shift_ = 0;
  std::vector<Block> blocks_;
  std::list<mpi::DatatypeHold> holds_;
  transfer::Buffer memory_;
};

Mirror mirror_of(const void* address, MPI_Count count, MPI_Datatype type, bool used) {
  return {{Blocks::Kind::same, address, Numbers::all(count), &type}, used ? 1U : 0U};
}

// This rank's part in a call, as the MPI library sees it.
struct Role {
  Role(MPI_Comm comm, int root) {
    PMPI_Comm_test_inter(comm, &inter);
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    (inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &peers);
    is_root = root == (inter != 0 ? MPI_ROOT : rank);
    has_root = root >= 0;
  }

  int inter = 0;
  int rank = 0;
  int size = 0;
  int peers = 0;
  bool is_root;
  bool has_root;  // to send to or receive from, if only itself
};

bool is_plain(MPI_Comm comm) { return !engine->channel.gpus.may_need_staging() || comm == MPI_COMM_NULL; }

int raised(MPI_Comm comm, int error) { return error == MPI_SUCCESS ? error : mpi::raise(comm, error); }

// Loads, calls and stores.
int call_between(MPI_Comm comm, const Mirror& out, const Mirror& in, bool in_is_read, NativeCall call) {
  int error = out.load();
  if (error == MPI_SUCCESS && in_is_read) error = in.load();
  if (error != MPI_SUCCESS) return raised(comm, error);
  error = call_natively(call);
  return error != MPI_SUCCESS ? error : raised(comm, in.store());
}

class MirroredRequest final : public p2p::Operation {
 public:
  MirroredRequest(Mirror out, Mirror in, MPI_Request inner, MPI_Comm comm)
      : out_(std::move(out)),
        in_(std::move(in)),
        inner_(inner),
        communicator_(engine->communicators.find(comm)) {}

  State advance(bool look) override {
    int done = 0;
    if (finished_ || !look) return finished_ ? State::ready : State::waiting;
    error_ = native.Test(&inner_, &done, MPI_STATUS_IGNORE);
    if (done == 0 && error_ == MPI_SUCCESS) return State::waiting;
    raised_ = error_ != MPI_SUCCESS;
    if (!raised_) error_ = in_.store();
    finished_ = true;
    PMPI_Grequest_complete(request);
    return State::ready;
  }

  int conclude(MPI_Status& /*status*/) const override { return error_; }
  MPI_Comm error_target() const override {
    return raised_ ? MPI_COMM_NULL : communicator_ ? communicator_->handle_for_errors() : MPI_COMM_WORLD;
  }

 private:
  Mirror out_;
  Mirror in_;
  MPI_Request inner_;
  p2p::CommunicatorRef communicator_;
  bool finished_ = false;
  bool raised_ = false;
  int error_ = MPI_SUCCESS;
};

}  // namespace

int broadcast_natively(const BroadcastCall& call) {
  const Block& block = call.block;
  if (is_plain(call.comm)) return call_natively([&] { return call.native_at(block.address); });
  const Role role(call.comm, call.root);
  const Mirror out = mirror_of(block.address, block.count, block.type, role.is_root);
  const Mirror in = mirror_of(block.address, block.count, block.type, role.has_root && !role.is_root);
  return call_between(call.comm, out, in, false,
                      [&] { return call.native_at((role.is_root ? out : in).address()); });
}

int reduce_natively(const ReduceCall& call) {
  if (is_plain(call.comm) || call.counts.data() == nullptr || call.contribution == call.result)
    return call_natively([&] { return call.native_at(call.contribution, call.result); });
  const Role role(call.comm, call.root);
  MPI_Count all = 0;
  for (int rank = 0; rank < (call.collective == Collective::reduce_scatter ? role.size : 1); ++rank)
    all += call.counts[rank];
  const bool in_place = call.contribution == MPI_IN_PLACE;
  const Mirror out = mirror_of(call.contribution, all, call.type, role.has_root);
  const Mirror in = mirror_of(call.result, in_place ? all : call.counts[role.rank], call.type,
                              call.collective != Collective::reduce || role.is_root);
  return call_between(call.comm, out, in, in_place,
                      [&] { return call.native_at(out.address(), in.address()); });
}

int exchange_natively(const ExchangeCall& call, const void* out_counts, const void* in_counts) {
  const auto at = [&](const void* out, const void* in) {
    return call.native_with({out, const_cast<void*>(in), out_counts, in_counts});
  };
  const auto as_given = [&] { return at(call.out.address, call.in.address); };
  if (is_plain(call.comm)) return call_natively(as_given);
  const Role role(call.comm, call.root);
  std::array<std::size_t, 2> sizes{static_cast<std::size_t>(role.peers),
                                   static_cast<std::size_t>(role.peers)};
  if (call.collective == Collective::neighbor) {
    const mpi::Neighbours neighbours = mpi::neighbours_in(call.comm);
    sizes = {neighbours.destinations.size(), neighbours.sources.size()};
  } else if (call.collective == Collective::gather || call.collective == Collective::scatter) {
    sizes = {role.has_root ? 1U : 0U, role.is_root ? sizes[1] : 0};
    if (call.collective == Collective::scatter) std::swap(sizes[0], sizes[1]);
  }
  Mirror out(call.out.with_counts(out_counts), call.out.in_place() ? 0 : sizes[0]);
  Mirror in(call.in.with_counts(in_counts), call.in.in_place() ? 0 : sizes[1]);
  if (!out.is_needed() && !in.is_needed()) return call_natively(as_given);
  // Nothing arrives from beyond a grid's edge, and those blocks must stay as they are.
  const bool in_is_read = call.out.in_place() || call.collective == Collective::neighbor;
  const auto mirrored = [&] { return at(out.address(), in.address()); };
  if (!call.request) return call_between(call.comm, out, in, in_is_read, mirrored);

  int error = out.load();
  if (error == MPI_SUCCESS && in_is_read) error = in.load();
  if (error != MPI_SUCCESS) return raised(call.comm, error);
  if (error = mirrored(); error != MPI_SUCCESS) return error;
  MPI_Request& handle = **call.request;
  handle = engine->operations.launch(
      std::make_shared<MirroredRequest>(std::move(out), std::move(in), handle, call.comm));
  return MPI_SUCCESS;
}

}  // namespace compmpi::collectives
