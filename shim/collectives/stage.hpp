// One step of a plan, at work on one slice of the message.
#pragma once

#include "shim/collectives/pipeline.hpp"
#include "shim/transfer/encoder.hpp"
#include "shim/transfer/incoming.hpp"

namespace compmpi::collectives {

// Bytes that become final from front to back.
struct Value {
  std::shared_ptr<std::byte> memory;  // null if they lie in the program's buffer
  std::byte* data = nullptr;
  std::size_t ready = 0;
};

// What the stages of a pipeline share.
struct Run {
  Team& team;
  const Plan& plan;
  const Work& work;
  std::uint64_t key = 0;                       // of the slice
  std::vector<std::shared_ptr<Value>> values;  // by step, until a later one takes it
  std::deque<std::shared_ptr<transfer::Outgoing>> sending;
  transfer::Lookout lookout;  // what the stages have found missing in this turn
  bool awaits_opening = false;
  bool awaits_slot = false;
  // After an error, what still comes is drained, and what is still owed is sent empty so that its receivers
  // fail too.
  int error = MPI_SUCCESS;
};

// Sources are gathered into the input. That is settled into the output, which is what every rank must agree
// on: the input, less what encoding it loses.
class Stage {
 public:
  Stage(Run& run, std::size_t step, Span part);

  // Does a chunk's worth of whatever can be done. False if that was nothing.
  bool advance();
  bool done() const { return done_; }

 private:
  struct Inlet {
    const Source& source;
    std::shared_ptr<const Value> local;
    std::optional<transfer::Incoming> incoming;
    std::size_t taken = 0;
    unsigned looks = 0;  // for its opening, in vain
  };

  struct Outlet {
    Edge edge;
    bool far;  // on another node
    std::shared_ptr<transfer::Outgoing> outgoing;
    transfer::Framing framing;
  };

  void begin();
  void place_output(bool changes_input);
  Value scratch() const;

  bool gather(std::size_t index);
  bool gather_local(std::size_t index, std::size_t limit);
  bool gather_from_peer(std::size_t index, std::size_t limit);
  bool open_inlet(std::size_t index);

  bool open_outlets();
  std::vector<int> far_peers() const;
  policy::Decision relay(transfer::Framing& framing);
  policy::Message message_for(const Outlet& outlet) const;
  transfer::Framing framing_for(const policy::Message& message, const policy::Decision& decision) const;
  void open(Outlet& outlet, const policy::Decision& decision, const transfer::Framing& framing);

  bool settle();
  void post_encoded(const transfer::Chunk& chunk);
  bool post_bare();
  void note(int error);

  Run& run_;
  const Step& step_;
  const Space& space_ = run_.work.space;
  transfer::Channel& channel_ = engine->channel;
  std::int64_t offset_;  // within the step
  std::size_t bytes_;
  std::vector<Inlet> inlets_;
  std::vector<Outlet> outlets_;  // far ones first
  bool relays_ = false;
  bool rounds_ = false;
  bool decodes_own_ = false;
  bool opened_ = false;
  bool done_ = false;

  transfer::Opening origin_;  // of the data: this rank's own, or the one source's
  Value input_;
  std::shared_ptr<Value> output_ = std::make_shared<Value>();
  std::optional<transfer::Encoder> encoder_;
};

}  // namespace compmpi::collectives
