// What a trace holds beside the order of the calls.
#pragma once

#include <map>
#include <string>

#include "policy/cost.hpp"
#include "policy/rule.hpp"
#include "policy/sampler.hpp"

namespace compmpi::trace {

// What is tried on samples. Stored by position: append only.
struct Trial {
  codecs::CodecId codec;
  double bound;  // relative; 0 for none
};
constexpr std::array<double, 3> tried_bounds = {1e-6, 1e-4, 1e-2};
constexpr auto trials = std::to_array<Trial>({{codecs::CodecId::exact, 0},
                                              {codecs::CodecId::strong, 0},
                                              {codecs::CodecId::lz4, 0},
                                              {codecs::CodecId::zstd, 0},
                                              {codecs::CodecId::bounded, tried_bounds[0]},
                                              {codecs::CodecId::strong, tried_bounds[0]},
                                              {codecs::CodecId::bounded, tried_bounds[1]},
                                              {codecs::CodecId::strong, tried_bounds[1]},
                                              {codecs::CodecId::bounded, tried_bounds[2]},
                                              {codecs::CodecId::strong, tried_bounds[2]}});

// Messages of one call, element and power of two in size, over all ranks.
struct StreamKey {
  std::optional<policy::Collective> collective;
  codecs::Element element;
  std::uint8_t size_class;  // the bit width of their sizes

  std::size_t least_bytes() const { return size_class > 0 ? std::size_t{1} << (size_class - 1) : 0; }
  std::size_t most_bytes() const { return (std::size_t{1} << size_class) - 1; }
  // By default these stay with the MPI library.
  bool is_float_reduction() const {
    return is_float(element) && collective >= std::optional(policy::Collective::allreduce);
  }
  std::string_view call_name() const;
  std::size_t order() const;
  bool operator<(const StreamKey& other) const { return order() < other.order(); }
};

StreamKey key_of(std::optional<policy::Collective> collective, codecs::Element element, std::size_t bytes);

struct Stream {
  // Sums over the samples.
  struct Result {
    double share = 0;  // of the bytes that is left
    double encode_ns_per_byte = 0;
    double decode_ns_per_byte = 0;
  };

  double messages = 0;
  double bytes = 0;
  double link_bytes = 0;  // that a rank's link carries for them, in its busier direction
  double samples = 0;
  std::array<Result, trials.size()> results{};
  double least_share = 1;  // with the first codec
  double most_share = 0;
  std::optional<codecs::Layout> layout;  // as far as all samples agree

  void sample(policy::Content& content, std::size_t message_bytes, codecs::Element element);
  void add(const Stream& other);
  policy::Performance performance(std::size_t trial) const;
};

struct Summary {
  int ranks = 0;
  int nodes = 0;
  std::string program;
  bool threads = false;  // calls were made by several at once

  // Sums over the ranks.
  double seconds = 0;  // from MPI_Init to MPI_Finalize
  double seconds_in_calls = 0;
  double seconds_on_link = 0;  // the part of that which moving bytes explains
  double empty_polls = 0;
  double links_measured = 0;
  double link_ns_per_byte = 0;

  double busiest_link_bytes = 0;
  std::map<StreamKey, Stream> streams;

  void add(const Summary& other);
};

}  // namespace compmpi::trace
