// A direct exchange: each block is a point-to-point message on the side communicator, compressed or not as
// the policy sees fit. Every send is posted without waiting for another rank.
#pragma once

#include <deque>

#include "shim/collectives/blocks.hpp"
#include "shim/collectives/choice.hpp"
#include "shim/p2p/completion.hpp"
#include "shim/p2p/send.hpp"

namespace compmpi::collectives {

struct Leg {
  int rank;
  Block block;
};

struct Legs {
  std::vector<Leg> receives;  // in the order in which each peer sends them
  std::vector<Leg> sends;
  bool sends_are_one_block = false;
  bool receives_overwrite_sends = false;
  std::optional<std::pair<Block, Block>> to_self;  // from and to
  std::optional<Block> own_copy;       // where this rank must end up with the same bits as its receivers
  std::optional<codecs::Range> range;  // of the whole contribution
};

class Direct final : public p2p::Operation {
 public:
  // The rest of the collective, which is the MPI library's. A nonblocking one leaves its request.
  using Rest = std::optional<FunctionRef<int()>>;

  Direct(Team& team, Collective collective, Legs legs);

  // Either of these, once. Errors have not been raised, unless they are the rest's.
  int run(Rest rest);
  static int post(const std::shared_ptr<Direct>& direct, Rest rest, MPI_Request* handle);

  bool rest_failed() const { return rest_failed_; }

  // After run(): the ranks that a compressed message went to or came from.
  const std::vector<int>& compressed_with() const { return compressed_with_; }

  // Counts that the rest reads until it is complete.
  std::array<std::vector<std::byte>, 2> rest_counts;

  State advance(bool look) override;
  int conclude(MPI_Status& /*status*/) const override { return error_; }
  MPI_Comm error_target() const override { return communicator_->handle_for_errors(); }

 private:
  struct Send {
    int rank;
    p2p::SendCall call;
  };

  void post_receives();
  void prepare_sends();
  void send_from(Send& send, const std::byte* packed, std::size_t bytes, codecs::Element element);
  void encode_once();
  void copy_to_self();
  void issue(const Send& send, bool blocking);
  bool finish(p2p::Patience patience);
  void note(int error);

  Team& team_;  // not to be used once the call has returned
  p2p::CommunicatorRef communicator_;
  int tag_;
  Legs legs_;
  p2p::CollectivePart part_;
  std::vector<Send> sends_;
  std::deque<mpi::IntCount> counts_;
  std::vector<transfer::Buffer> copies_;
  std::vector<MPI_Request> requests_;
  std::vector<std::pair<int, p2p::OperationRef>> watched_;
  std::vector<int> compressed_with_;
  bool rest_failed_ = false;
  bool advancing_ = false;  // testing our requests advances other operations, this one among them
  bool finished_ = false;
  int error_ = MPI_SUCCESS;
};

}  // namespace compmpi::collectives
