// The receiving half of the chunk pipeline.
#pragma once

#include "shim/transfer/awaited.hpp"
#include "shim/transfer/chunk.hpp"
#include "shim/transfer/device_decoder.hpp"
#include "shim/transfer/packed.hpp"

namespace compmpi::transfer {

// Whether these bytes, which are as long as a head, are one.
bool is_head(const Channel& channel, Bytes bytes);

// Whether a descriptor can be trusted.
bool is_intact(const Descriptor& descriptor);

// An MPI error code of class MPI_ERR_OTHER, with a text of its own.
int damaged_message_error();

// One message's chunks, in order, as they arrive.
class Incoming final : public Awaited {
 public:
  struct Manner {
    bool on_time = false;  // this rank was waiting when the message was announced
    bool timed = true;     // it crosses a link
    bool bare = false;
    std::byte* landing = nullptr;  // where a bare message is wanted, if anywhere
    std::size_t window = 6;        // how many receives to keep posted
    Gpu* gpu = nullptr;            // that the chunks are for
    std::int64_t lead_ns = -1;     // that it had waited for the announcement, if that is known
  };

  // `prefix` is the start of the first chunk.
  Incoming(Channel& channel, int peer, const Descriptor& descriptor, Bytes prefix, const Manner& manner);

  // Null until a look has found that the next chunk has arrived. It is empty if it was lost.
  const Chunk* front() { return request() == MPI_REQUEST_NULL ? &next().chunk : nullptr; }
  void look();
  MPI_Request& request() override { return next().request; }
  void arrived(const MPI_Status& status, bool failed) override;

  int decode_front(std::byte* raw);
  void start_front(DeviceDecoder& decoder, std::byte* raw, gpu::Combine how = gpu::Combine::replace,
                   codecs::Element element = {});
  int await(DeviceDecoder& decoder);
  void pop();
  const policy::Recall& recall() const { return recall_; }
  bool done() const { return taken_chunks_ == chunks_; }

 private:
  struct Expected {
    Chunk chunk;  // until it has arrived, the bytes are those that came in the head
    std::size_t capacity = 0;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  Expected& next() { return expected_[taken_chunks_ % expected_.size()]; }
  std::size_t room_for(std::size_t raw_bytes) const;
  void expect(Buffer buffer, std::size_t prefix_bytes);
  void fill_window();
  void note_arrival(const Chunk& chunk, std::size_t bytes);
  bool keep_snapshot();
  void send_receipt();

  Channel& channel_;
  int peer_;
  Descriptor descriptor_;
  Manner manner_;
  policy::Recall recall_;
  std::size_t kept_bytes_ = 0;
  std::size_t chunks_;
  std::size_t expected_chunks_ = 0;
  std::size_t taken_chunks_ = 0;
  std::vector<Expected> expected_;  // a ring

  bool starts_stored_ = false;
  bool timing_over_ = false;
  std::size_t timed_chunks_ = 0;
  Meter::Reading at_head_;
  Meter::Reading at_last_arrival_;
  Meter::Reading longest_gap_;
  std::int64_t decode_ns_ = 0;
};

// Decodes the message behind a head into the program's buffer.
class Delivery {
 public:
  Delivery(Channel& channel, int peer, Bytes head, const UserBuffer& destination,
           const Meter::Reading& posted);

  // Decodes what has arrived. True once the whole message has been taken, whatever error() says.
  bool advance();
  int error() const { return error_; }

 private:
  void decode_front(std::size_t raw_bytes);
  void await_device();

  const Channel& channel_;
  PackedWriter writer_;
  Incoming incoming_;
  std::optional<DeviceDecoder> decoder_;  // if the whole message can be decoded on the buffer's device
  std::size_t decoded_bytes_ = 0;
  bool advancing_ = false;  // by a thread that has let go of the lock to decode
  int error_ = MPI_SUCCESS;
};

}  // namespace compmpi::transfer
