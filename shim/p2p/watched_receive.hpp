#pragma once

#include "shim/mpi/sizes.hpp"
#include "shim/p2p/receive.hpp"
#include "shim/transfer/incoming.hpp"

namespace compmpi::p2p {

class WatchedReceive final : public Operation {
 public:
  // A message from MPI_Mprobe has claimed its note, and has neither source nor tag to be matched by.
  enum class Origin : unsigned char { pattern, matched_probe };

  // `communicator` is null if no head can come.
  WatchedReceive(CommunicatorRef communicator, const ReceiveCall& call, Origin origin, bool staged);
  ~WatchedReceive() override { leave_landing(); }
  WatchedReceive(const WatchedReceive&) = delete;
  WatchedReceive& operator=(const WatchedReceive&) = delete;

  // Before it is posted beside other receives.
  void join_landing();

  // Calls post(buffer, count, type) with what the MPI library is to receive into.
  template <class Post>
  int post_with(Post post) {
    if (!bounce_) return post(buffer_.address, buffer_.count, buffer_.type);
    const auto bytes = mpi::IntCount::of_bytes(buffer_.bytes());
    return post(bounce_.get(), bytes.count(), bytes.type());
  }

  bool could_claim(const Stream& stream) const;

  bool came_compressed() const { return true_bytes_.has_value(); }

  // Sees whether the message has come, and claims its note. Unlike advance(), this keeps the lock.
  void look();

  State advance(bool may_look) override;
  bool expects_no_work() const override { return engine->operations.plain_receives_in_a_row >= 8; }
  void completed(const MPI_Status& status, int error) override;
  int conclude(MPI_Status& status) const override;
  MPI_Comm error_target() const override;
  bool may_swallow_head() const override { return !communicator_; }
  bool cancel() override;
  int start(MPI_Request* handle, const OperationRef& self) override;

 private:
  void take_head(const Peer& peer, Bytes head);
  void stand_in(const MPI_Status& status, int error);
  void take(const MPI_Status& status);
  void take_plain(std::size_t bytes);
  bool work();
  bool may_get_head() const;
  bool would_cover_a_head();
  void leave_landing();
  void make_bounce();
  const std::byte* first_byte() const { return mpi::offset_by(buffer_.address, buffer_.layout.first_byte); }

  CommunicatorRef communicator_;
  CommunicatorRef errors_on_;
  int source_;
  int tag_;
  Origin origin_;
  transfer::UserBuffer buffer_;
  mpi::DatatypeHold type_hold_;
  transfer::Buffer bounce_;  // stands in for a buffer that the MPI library cannot write, or write a head, to
  Landing* landing_ = nullptr;
  bool diverted_ = false;  // it has bounce_ because another receive has its buffer

  State state_ = State::waiting;
  transfer::Meter::Reading posted_;
  Stream matched_{};
  std::unique_ptr<transfer::Delivery> delivery_;
  std::size_t bounced_bytes_ = 0;         // of a plain message, yet to be copied
  std::optional<MPI_Status> own_status_;  // while a generalized request stands in
  std::optional<std::size_t> true_bytes_;
  int error_ = MPI_SUCCESS;
};

}  // namespace compmpi::p2p
