// Describes the collectives, once they have succeeded. Only arguments that count on this rank are looked at;
// on an unknown communicator, none.
#pragma once

#include <numeric>

#include "shim/mpi/topology.hpp"
#include "shim/record/point_to_point.hpp"

namespace compmpi::record::families {

using policy::Collective;

// A rank's blocks, whether each has a count, a displacement and a type of its own or they share them.
template <class Counts, class Offsets, class Types>
struct Blocks {
  const void* buffer;
  Counts counts;
  Offsets offsets;  // null where they lie end to end, or are one and the same
  Types types;

  bool in_place() const { return buffer == MPI_IN_PLACE; }

  Items operator[](std::size_t index) const {
    return {at<MPI_Count>(counts, index), at<MPI_Datatype>(types, index)};
  }

  const void* address_of(std::size_t index) const {
    if constexpr (std::is_null_pointer_v<Offsets>) {
      return buffer;
    } else {
      const MPI_Count unit =
          std::is_same_v<Types, MPI_Datatype> ? mpi::layout_of((*this)[index].type).extent : 1;
      return mpi::offset_by(buffer, offsets[index] * unit);
    }
  }

 private:
  template <class Value, class Given>
  static Value at(Given given, std::size_t index) {
    if constexpr (std::is_convertible_v<Given, Value>) {
      return given;
    } else {
      return given[index];
    }
  }
};

inline auto blocks(const void* buffer, MPI_Count count, MPI_Datatype type) {
  return Blocks<MPI_Count, std::nullptr_t, MPI_Datatype>{buffer, count, nullptr, type};
}
auto blocks(const void* buffer, const auto* counts, const auto* offsets, auto types) {
  return Blocks<decltype(counts), decltype(offsets), decltype(types)>{buffer, counts, offsets, types};
}

// One size for each rank, or one for all.
void add_sizes(Entry& entry, Key key, const auto& sizes) {
  const int ranks = entry.communicator().size();
  int alike = 1;
  while (alike < ranks && sizes[alike].bytes() == sizes[0].bytes()) ++alike;
  if (alike == ranks) entry.add(Key::times, ranks);
  for (int rank = 0; rank < (alike == ranks ? 1 : ranks); ++rank) entry.add(key, sizes[rank].bytes());
}

// The bytes of the blocks that cross this rank's link.
double far_bytes(const Entry& entry, const auto& sizes) {
  double bytes = 0;
  for (int rank = 0; rank < entry.communicator().size(); ++rank)
    bytes += entry.is_far(rank) ? static_cast<double>(sizes[rank].bytes()) : 0;
  return bytes;
}

// The share of a communicator that is beyond this rank's link.
inline double far_share(const Entry& entry) {
  const auto [share, is_new] = recorder->far_shares.try_emplace(entry.communicator().handle());
  if (is_new) share->second = far_bytes(entry, blocks(nullptr, 1, MPI_BYTE)) / entry.communicator().size();
  return share->second;
}

// Each block is a message of its own.
void count_blocks(const Entry& entry, Collective collective, const auto& out, bool readable) {
  for (int rank = 0; rank < entry.communicator().size(); ++rank) {
    const Items items = out[rank];
    if (rank == entry.communicator().own_rank() || items.bytes() == 0) continue;
    recorder->count({collective, readable ? out.address_of(rank) : MPI_IN_PLACE, items.count, items.type,
                     entry.is_far(rank) ? static_cast<double>(items.bytes()) : 0});
  }
}

struct Barrier {
  static void describe(Entry& entry, MPI_Comm comm, auto... request) {
    entry.add_comm(comm);
    end(entry, request...);
  }
};

struct Broadcast {
  static void describe(Entry& entry, void* buffer, MPI_Count count, MPI_Datatype type, int root,
                       MPI_Comm comm, auto... request) {
    if (entry.add_comm(comm)) {
      const Items items{count, type};
      entry.add(Key::root, root);
      entry.add(items);
      const bool readable = sizeof...(request) == 0 || root == entry.communicator().own_rank();
      recorder->count({Collective::bcast, readable ? buffer : MPI_IN_PLACE, count, type,
                       far_share(entry) > 0 ? static_cast<double>(items.bytes()) : 0});
    }
    end(entry, request...);
  }
};

// `Passes`: how often the data crosses a link.
template <Collective Kind, int Passes>
struct Reduction {
  static void count(Entry& entry, const void* own, const Items& items) {
    recorder->count(
        {Kind, own, items.count, items.type, Passes * far_share(entry) * static_cast<double>(items.bytes())});
  }

  static void describe(Entry& entry, const void* own, void* result, MPI_Count items, MPI_Datatype type,
                       MPI_Op /*op*/, MPI_Comm comm, auto... request) {
    if (entry.add_comm(comm)) {
      entry.add({items, type});
      const bool is_block = Kind == Collective::reduce_scatter;
      const bool result_will_do = own == MPI_IN_PLACE && sizeof...(request) == 0 && !is_block;
      count(entry, result_will_do ? result : own,
            {items * (is_block ? entry.communicator().size() : 1), type});
    }
    end(entry, request...);
  }
};

struct RootedReduction {
  static void describe(Entry& entry, const void* own, void* /*result*/, MPI_Count items, MPI_Datatype type,
                       MPI_Op /*op*/, int root, MPI_Comm comm, auto... request) {
    if (entry.add_comm(comm)) {
      entry.add(Key::root, root);
      entry.add({items, type});
      Reduction<Collective::reduce, 1>::count(entry, own, {items, type});
    }
    end(entry, request...);
  }
};

struct ScatteredReduction {
  static void describe(Entry& entry, const void* own, void* /*result*/, const auto* counts, MPI_Datatype type,
                       MPI_Op /*op*/, MPI_Comm comm, auto... request) {
    if (entry.add_comm(comm)) {
      const Items all{std::accumulate(counts, counts + entry.communicator().size(), MPI_Count{0}), type};
      entry.add(all);
      add_sizes(entry, Key::receives, blocks(nullptr, counts, counts, type));
      Reduction<Collective::reduce_scatter, 1>::count(entry, own, all);
    }
    end(entry, request...);
  }
};

// Splits the arguments of a call that moves blocks into what goes out, what comes in, and the rest.
template <class Kind, bool UnevenOut, bool UnevenIn>
struct Moving {
  static void describe(Entry& entry, const void* out, auto first, auto second, auto... rest) {
    if constexpr (UnevenOut) {
      [&](auto types, auto... later) {
        with_out(entry, blocks(out, first, second, types), later...);
      }(rest...);
    } else {
      with_out(entry, blocks(out, first, second), rest...);
    }
  }

  static void with_out(Entry& entry, const auto& out, void* in, auto first, auto second, auto... rest) {
    if constexpr (UnevenIn) {
      [&](auto types, auto... later) {
        Kind::describe(entry, out, blocks(in, first, second, types), later...);
      }(rest...);
    } else {
      Kind::describe(entry, out, blocks(in, first, second), rest...);
    }
  }
};

struct Allgather {
  static void describe(Entry& entry, const auto& out, const auto& in, MPI_Comm comm, auto... request) {
    if (entry.add_comm(comm)) {
      const Items own = out.in_place() ? in[entry.communicator().own_rank()] : out[0];
      entry.add(own);
      add_sizes(entry, Key::receives, in);
      recorder->count({Collective::allgather, out.buffer, own.count, own.type, far_bytes(entry, in)});
    }
    end(entry, request...);
  }
};

struct Alltoall {
  static void describe(Entry& entry, const auto& out, const auto& in, MPI_Comm comm, auto... request) {
    if (entry.add_comm(comm)) {
      const auto describe_sends = [&](const auto& sent) {
        entry.add_type(sent[0].type);
        add_sizes(entry, Key::sends, sent);
        count_blocks(entry, Collective::alltoall, sent, !out.in_place() || sizeof...(request) == 0);
      };
      out.in_place() ? describe_sends(in) : describe_sends(out);
      add_sizes(entry, Key::receives, in);
    }
    end(entry, request...);
  }
};

struct Gather {
  static void describe(Entry& entry, const auto& out, const auto& in, int root, MPI_Comm comm,
                       auto... request) {
    if (entry.add_comm(comm)) {
      const bool is_root = root == entry.communicator().own_rank();
      const Items own = is_root && out.in_place() ? in[root] : out[0];
      entry.add(Key::root, root);
      entry.add(own);
      if (is_root) add_sizes(entry, Key::receives, in);
      recorder->count(
          {Collective::gather, out.buffer, own.count, own.type, is_root ? far_bytes(entry, in) : 0});
    }
    end(entry, request...);
  }
};

struct Scatter {
  static void describe(Entry& entry, const auto& out, const auto& in, int root, MPI_Comm comm,
                       auto... request) {
    if (entry.add_comm(comm)) {
      const bool is_root = root == entry.communicator().own_rank();
      entry.add(Key::root, root);
      entry.add(is_root && in.in_place() ? out[root] : in[0]);
      if (is_root) add_sizes(entry, Key::sends, out);
      if (is_root) count_blocks(entry, Collective::scatter, out, true);
    }
    end(entry, request...);
  }
};

// As the messages that it stands for.
struct Neighbours {
  static void describe(Entry& entry, const auto& out, const auto& in, MPI_Comm comm, auto... request) {
    const mpi::Neighbours neighbours = entry.add_comm(comm) ? mpi::neighbours_in(comm) : mpi::Neighbours();
    for (std::size_t i = 0; i < neighbours.destinations.size(); ++i) {
      const int to = neighbours.destinations[i];
      const Items items = out[i];
      entry.add(Key::to, entry.peer(to));
      entry.add(items);
      if (to == MPI_PROC_NULL || items.bytes() == 0) continue;
      recorder->count({Collective::neighbor, out.address_of(i), items.count, items.type,
                       entry.is_far(to) ? static_cast<double>(items.bytes()) : 0});
    }
    for (std::size_t i = 0; i < neighbours.sources.size(); ++i) {
      entry.add(Key::from, entry.peer(neighbours.sources[i]));
      entry.add(in[i]);
    }
    end(entry, request...);
  }
};

}  // namespace compmpi::record::families
