// The receiving half of the chunk pipeline.
#pragma once

#include <array>

#include "shim/transfer/packed.hpp"

namespace compmpi::transfer {

// Whether these bytes, which are as long as a head, are one.
bool is_head(const Channel& channel, Bytes bytes);

// Whether a head's descriptor can be trusted.
bool is_intact(const Descriptor& descriptor);

// An MPI error code of class MPI_ERR_OTHER, with a text of its own.
int damaged_message_error();

class Incoming {
 public:
  // `on_time`: this rank was waiting for the head when it came.
  Incoming(Channel& channel, int peer, Bytes head, const UserBuffer& destination, bool on_time);

  // Decodes what has arrived. True once the whole message has been taken, whatever error() says.
  bool advance();
  int error() const { return error_; }

 private:
  struct Expected {
    Buffer buffer;
    std::size_t prefix_bytes = 0;  // that came in the head
    MPI_Request request = MPI_REQUEST_NULL;
  };
  static constexpr std::size_t window = 6;

  std::size_t raw_bytes_of(std::size_t chunk) const;
  void expect(Buffer buffer, std::size_t prefix_bytes);
  void fill_window();
  void note_arrival(std::size_t bytes, const std::byte* chunk);
  void decode(Bytes chunk);
  void send_receipt();

  Channel& channel_;
  int peer_;
  Descriptor descriptor_;
  PackedWriter writer_;
  std::size_t chunks_;
  std::size_t expected_chunks_ = 0;
  std::size_t decoded_chunks_ = 0;
  std::array<Expected, window> expected_;  // a ring
  bool advancing_ = false;                 // by a thread that has let go of the lock to decode
  int error_ = MPI_SUCCESS;

  bool on_time_;
  bool starts_stored_ = false;
  bool timing_over_ = false;
  std::size_t timed_chunks_ = 0;
  Meter::Reading at_head_;
  Meter::Reading at_last_arrival_;
  Meter::Reading longest_gap_;
  std::int64_t decode_ns_ = 0;
};

}  // namespace compmpi::transfer
