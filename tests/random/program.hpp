// A random legal MPI program. All ranks draw the same steps and each does its part of them in that order, so
// even blocking calls cannot deadlock.
#pragma once

#include <mpi.h>

#include <list>

#include "tests/support/data.hpp"

namespace compmpi::test {

// Cheap to seed, which every step does several times.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(hash_of(seed)) {}

  std::uint64_t next() { return hash_of(state_++); }
  int below(int limit) { return static_cast<int>(next() % static_cast<unsigned>(limit)); }
  bool one_in(int times) { return below(times) == 0; }

 private:
  std::uint64_t state_;
};

// Every message is made of items of four elements, which each end lays out in its own way.
struct Element {
  MPI_Datatype type;
  int bytes;
  bool is_float;
};

class Shape {
 public:
  Shape(const Element& element, Dice& dice, bool derived);
  Shape(const Element& element, Dice& dice) : Shape(element, dice, dice.one_in(2)) {}
  ~Shape();
  Shape(const Shape&) = delete;
  Shape& operator=(const Shape&) = delete;

  MPI_Datatype type;
  int per_item;            // the count that makes one item
  std::size_t item_bytes;  // with its holes
};

class Program {
 public:
  Program(std::uint64_t seed, MPI_Comm parent);

  // Returns a digest of all that this rank has received or been told, and of the holes in its buffers.
  std::uint64_t run();

 private:
  struct Comm {
    MPI_Comm handle;
    int rank;
    int ranks;
  };

  // A buffer, and the call that may still be using it.
  struct Transfer {
    std::uint64_t name;  // does not depend on the order of completion
    Data data;
    std::vector<int> numbers;
    MPI_Request request = MPI_REQUEST_NULL;
    bool has_status = false;
    bool persistent = false;
  };

  struct Message {
    Comm comm;
    int from;
    int to;
    int tag;
    Element element;
    int items;
  };

  // program.cpp
  void add_comm(MPI_Comm handle);
  void make_comm();
  Comm draw_comm();
  Element draw_element();
  int draw_items(const Element& element);
  Transfer& new_transfer(std::size_t bytes);
  Transfer& filled_transfer(const Element& element, std::size_t bytes);
  void finish(Transfer& transfer, const MPI_Status* status);
  void complete_all();
  void poll();

  // point_to_point.cpp
  Message draw_message();
  void send(const Message& message, bool may_block);
  void receive(const Message& message, bool any_source, bool any_tag);
  void single_message();
  void reversed_messages();
  void race_to_one();
  void shift();
  void persistent_messages();
  void cancelled_receive();

  // collectives.cpp
  void move_collectively();
  void reduce();

  Dice dice_;  // the same on all ranks
  Dice own_;   // for this step's choices that concern no other rank
  std::uint64_t seed_;
  std::uint64_t step_ = 0;
  int transfers_in_step_ = 0;
  int next_unique_tag_ = 100;
  int last_items_ = 0;
  std::vector<Comm> comms_;
  std::list<Transfer> transfers_;
  std::uint64_t digest_ = 0;
};

}  // namespace compmpi::test
