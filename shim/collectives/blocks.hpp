// A collective's buffers, as its arguments describe them.
#pragma once

#include "shim/collectives/space.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/transfer/packed.hpp"

namespace compmpi::collectives {

struct Block {
  void* address;
  MPI_Count count;
  MPI_Datatype type;

  std::size_t bytes() const { return mpi::message_bytes(count, type); }

  transfer::Gpu* gpu() const;  // null in host memory

  // Whether the MPI library would accept it. If not, the call is left to it, so that the error is its own.
  bool is_valid() const;
};

// Returns an error that has not been raised.
int copy(const Block& from, const Block& to);

// A block as the pipeline takes it.
class UserBlock {
 public:
  explicit UserBlock(const Block& block)
      : items_(block.count, block.type),
        buffer_{block.address, items_.count(), items_.type(), mpi::layout_of(items_.type())} {}

  const transfer::UserBuffer& buffer() const { return buffer_; }

 private:
  mpi::IntCount items_;
  transfer::UserBuffer buffer_;
};

// An array of counts or displacements, of either width; or one number that stands for them all.
class Numbers {
 public:
  Numbers() = default;
  template <class Number>
  explicit Numbers(const Number* array) : data_(array), width_(sizeof(Number)), stride_(width_) {}
  template <class Number>
  static Numbers all(const Number& number) {
    Numbers numbers(&number);
    numbers.stride_ = 0;
    return numbers;
  }

  MPI_Count operator[](std::size_t index) const {
    const std::byte* at = static_cast<const std::byte*>(data_) + index * stride_;
    return width_ == sizeof(int) ? load<int>(at) : load<MPI_Count>(at);
  }
  Numbers at(const void* other) const {
    Numbers numbers = *this;
    numbers.data_ = other;
    return numbers;
  }
  const void* data() const { return data_; }
  std::size_t width() const { return width_; }

 private:
  const void* data_ = nullptr;
  std::size_t width_ = 0;
  std::size_t stride_ = 0;
};

// What a rank sends, or receives: a block for each peer. It refers to the call's arguments.
struct Blocks {
  enum class Kind : unsigned char {
    same,    // one block for all
    even,    // side by side
    uneven,  // at displacements, in items
    typed,   // at displacements in bytes, with a type each
  };

  Kind kind;
  const void* address;
  Numbers counts;
  const MPI_Datatype* types;
  Numbers displacements = {};

  Blocks with_counts(const void* other) const {
    return {kind, address, counts.at(other), types, displacements};
  }
  bool in_place() const { return address == MPI_IN_PLACE; }
  MPI_Datatype type_of(std::size_t index) const { return types[kind == Kind::typed ? index : 0]; }
  std::size_t bytes_of(std::size_t index) const { return mpi::message_bytes(counts[index], type_of(index)); }

  // The arrays must be there before any of the others is asked.
  bool has_arrays() const;
  bool are_valid(std::size_t blocks) const;
  MPI_Count offset_of(std::size_t index) const;
  Block operator[](std::size_t index) const;
  std::size_t largest_bytes(std::size_t blocks) const;
  std::size_t total_bytes(std::size_t blocks) const;
};

// A block's packed bytes in one piece in a space: where they lie if they can be used there, else in a copy.
class Contiguous {
 public:
  // A device's space must be the block's own.
  explicit Contiguous(const Block& block, const Space& space = {});

  std::byte* data() const { return copy_ ? copy_.get() : in_place_; }
  codecs::Element element() const { return block_.buffer().layout.element; }

  // Have the bytes in a copy, whatever the datatype.
  void detach();

  // Fill the copy, if there is one, from the block; or the block from it.
  int load() const;
  int store() const;

 private:
  UserBlock block_;
  Space space_;
  transfer::Packer packer_;
  std::byte* in_place_;
  transfer::Buffer copy_;
};

}  // namespace compmpi::collectives
