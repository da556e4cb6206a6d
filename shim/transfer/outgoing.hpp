// The sending half of the chunk pipeline.
#pragma once

#include <deque>

#include "shim/transfer/channel.hpp"
#include "shim/transfer/chunk.hpp"

namespace compmpi::transfer {

// One message's chunks, on their way to one peer. Once all are posted, the receiver needs nothing more from
// us but the MPI library's ordinary progress.
class Outgoing {
 public:
  // What the receipt can teach the policy.
  enum class Lesson : unsigned char { nothing, link, link_and_codec };

  Outgoing(Channel& channel, const policy::Message& message, policy::Decision decision,
           const Framing& framing, Lesson lesson);

  int peer() const { return message_.peer; }

  // The caller sends one of these first: a head with head_request(). Then it posts every chunk, the first
  // too.
  Bytes make_head(std::uint32_t slot, std::uint64_t serial, const Chunk& first);
  Descriptor describe(std::uint32_t slot, std::uint64_t serial);
  MPI_Request* head_request() { return &head_request_; }
  bool fits_in_head(const Chunk& first) const {
    return first.bytes.size() <= head_room() && first.raw_bytes == message_.bytes;
  }

  void post(Chunk chunk);
  std::size_t posted_bytes() const { return posted_bytes_; }  // of the message
  bool all_posted() const { return posted_bytes_ == message_.bytes; }

  // Whether a sender that can wait should encode more now.
  bool window_open() const;

  // True if no posted chunk is still with us.
  bool poll();
  bool head_done();

  // What may still be in the receiver's queue.
  std::size_t held_bytes() const { return held_bytes_; }

  // True from the moment that the receiver, having matched the head, has taken nothing for too long. It may
  // be in a call that needs this rank to move on, so the sender must post the rest and stop waiting.
  bool receiver_stalled();

  // For the channel.
  Receipt& receipt() { return receipt_; }
  void account_for_receipt();
  bool finish();
  void wind_up();

 private:
  struct Posted {
    Chunk chunk;
    MPI_Request request;
  };

  std::size_t head_room() const { return channel_.job.settings.head_bytes - sizeof(Descriptor); }
  void count(std::size_t wire_bytes);

  Channel& channel_;
  policy::Message message_;
  policy::Decision decision_;
  Framing framing_;
  Lesson lesson_;
  std::uint32_t slot_ = 0;

  std::vector<std::byte> head_;
  MPI_Request head_request_ = MPI_REQUEST_NULL;
  std::size_t bytes_in_head_ = 0;  // of the chunk that is posted next
  std::deque<Posted> posted_;
  std::size_t posted_bytes_ = 0;
  std::size_t wire_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  codecs::CodecId codec_ = codecs::CodecId::none;

  std::int64_t encode_ns_ = 0;
  Meter::Reading at_head_;
  Meter::Reading while_timed_;       // what this rank did while it posted the chunks that the receiver times
  std::int64_t quiet_since_ns_ = 0;  // 0 while things move
  bool stalled_ = false;
  Receipt receipt_;
};

}  // namespace compmpi::transfer
