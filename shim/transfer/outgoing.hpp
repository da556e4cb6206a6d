// The sending half of the chunk pipeline.
#pragma once

#include <deque>

#include "shim/transfer/packed.hpp"

namespace compmpi::transfer {

// Chunks are encoded into our own memory. Once all are posted, the receiver needs nothing more from us but
// the MPI library's ordinary progress, and the program may have its buffer back.
class Outgoing {
 public:
  // Encodes the first chunk. Nothing has been sent yet, so the caller may still drop the transfer.
  Outgoing(Channel& channel, const policy::Message& message, const policy::Decision& decision,
           PackedReader& source);

  int peer() const { return message_.peer; }

  // The caller sends the head, with head_request(), and then calls post_next() until all_posted().
  Bytes make_head(std::uint32_t slot, std::uint64_t serial);
  MPI_Request* head_request() { return &head_request_; }
  bool fits_in_head() const { return first_chunk_bytes_ <= head_room() && encoded_bytes_ == message_.bytes; }
  void post_next(PackedReader& source);
  bool all_posted() const { return !first_chunk_ && encoded_bytes_ == message_.bytes; }

  // Whether a sender that can wait should encode more now.
  bool window_open() const;

  // True if no posted chunk is still with us.
  bool poll();
  bool head_done();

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
    Buffer buffer;
    std::size_t bytes;
    MPI_Request request;
  };

  std::size_t head_room() const { return channel_.job.settings.head_bytes - sizeof(Descriptor); }
  void size_chunks();
  codecs::Tolerance tolerance_of(PackedReader& source);
  std::size_t encode_next(PackedReader& source, std::byte* chunk);
  void post(Buffer buffer, std::size_t offset, std::size_t bytes);
  void count(std::size_t wire_bytes);

  Channel& channel_;
  policy::Message message_;
  policy::Decision decision_;
  codecs::Encoding encoding_;
  std::size_t chunk_bytes_ = 0;
  bool paced_ = false;  // a long message: its chunks stay here until the receiver asks for them
  std::uint32_t slot_ = 0;

  std::vector<std::byte> head_;
  MPI_Request head_request_ = MPI_REQUEST_NULL;
  Buffer first_chunk_;
  std::size_t first_chunk_bytes_ = 0;
  std::deque<Posted> posted_;
  std::size_t encoded_bytes_ = 0;  // of the message
  std::size_t wire_bytes_ = 0;
  std::size_t held_bytes_ = 0;

  std::int64_t encode_ns_ = 0;
  Meter::Reading at_head_;
  Meter::Reading while_timed_;       // what this rank did while it posted the chunks that the receiver times
  std::int64_t quiet_since_ns_ = 0;  // 0 while things move
  bool stalled_ = false;
  Receipt receipt_;
};

}  // namespace compmpi::transfer
