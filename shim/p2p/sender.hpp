#pragma once

#include "shim/p2p/send.hpp"
#include "shim/transfer/encoder.hpp"
#include "shim/transfer/outgoing.hpp"
#include "shim/transfer/packed.hpp"

namespace compmpi::p2p {

// The fate of one message: asks the policy and, if it says so, sends a note, a head and the chunks.
class Sender {
 public:
  enum class Pace : bool { at_once, receivers };  // post_all() follows, or linger()

  Sender(const SendCall& call, CommunicatorRef communicator);

  const SendCall& call() const { return call_; }

  // The same message, from another buffer.
  void take_data_from(const SendCall& copy) { call_ = copy; }

  // Whether begin() might do anything. If not, the message has been counted as left alone.
  bool concerns_us() const { return peer_ != nullptr; }

  // True if the message is on its way compressed, or error() says why not. If false, the caller must post it
  // plain before giving up the lock, since a note may have gone ahead.
  bool begin(Pace pace);
  bool is_literal() const { return concerns_us() && bytes_ == engine->head_bytes(); }
  int error() const { return error_; }

  // In place of begin(): the message, ready to be sent to these world ranks.
  Encoded encode_for_many(std::span<const int> peers);

  // Either encodes the rest at once, or does so at the receiver's pace until done().
  void post_all();
  void linger();

  // After post_all(): whether the send may complete.
  bool done();

  // The program will not wait for this send.
  void detach() { detached_ = true; }

 private:
  std::optional<policy::Reason> obstacle() const;
  bool may_rest() const { return bytes_ > engine->head_bytes() && call_.part == nullptr; }
  std::uint64_t rest_key() const;
  void begin_rest(const policy::Message& message, policy::Reason reason) const;
  bool under_truce() const;
  policy::Message describe() const;
  Encoded decide(const policy::Message& message, const policy::Audience& audience);
  std::optional<policy::Reason> prepare();
  void post_head();
  void post_next();
  bool receiver_stalled();
  void release_source();
  std::uint64_t announce() const;

  SendCall call_;
  CommunicatorRef communicator_;
  std::size_t bytes_;
  const Peer* peer_ = nullptr;
  std::optional<transfer::PackedReader> source_;
  std::optional<transfer::Encoder> encoder_;  // unless the chunks are shared
  transfer::Chunk first_chunk_;
  std::size_t chunks_taken_ = 0;
  std::shared_ptr<transfer::Outgoing> outgoing_;
  Pace pace_ = Pace::at_once;
  bool patient_ = false;
  bool awaits_match_ = false;
  bool detached_ = false;
  int error_ = MPI_SUCCESS;
};

}  // namespace compmpi::p2p
