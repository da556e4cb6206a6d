#include "shim/record/recorder.hpp"

#include <cerrno>
#include <set>

#include "codecs/float_scope.hpp"
#include "policy/hash.hpp"
#include "shim/mpi/sizes.hpp"
#include "shim/transfer/packed.hpp"

namespace compmpi::record {

Recorder::Recorder() : communicators{{MPI_COMM_WORLD, trace::world}, {MPI_COMM_SELF, trace::self}} {}

void Recorder::add(const trace::Event& event, std::int64_t start_ns, std::int64_t end_ns) {
  const std::int64_t polling_ns = std::exchange(polling_ns_, 0);
  summary_.threads = summary_.threads || (state_lock.enabled() && start_ns < latest_return_ns_ &&
                                          latest_thread_ != std::this_thread::get_id());
  latest_return_ns_ = end_ns;
  latest_thread_ = std::this_thread::get_id();
  const std::int64_t before_ns = start_ns - last_call_ns_ - polling_ns;
  folder_.add(event, std::max<std::int64_t>(before_ns, 0), end_ns - start_ns + polling_ns);
  inside_ns_ += end_ns - start_ns;
  // Samples are taken after their calls, and are not the program's time.
  last_call_ns_ = end_ns + sampling_ns_ - std::exchange(sampling_at_last_call_ns_, sampling_ns_);
  if (!folder_.is_full()) return;
  overflow_.add({folder_.seal(forms_, job_.rank)});
}

void Recorder::count_empty_poll(std::int64_t start_ns, std::int64_t end_ns) {
  ++summary_.empty_polls;
  polling_ns_ += end_ns - start_ns;
  inside_ns_ += end_ns - start_ns;
}

std::int64_t Recorder::type_value(MPI_Datatype type) {
  if (const auto known = predefined_types_.find(type); known != predefined_types_.end()) return known->second;
  const mpi::Layout layout = mpi::layout_of(type);
  if (!mpi::is_predefined(type)) return trace::type_value("", layout.element);
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  PMPI_Type_get_name(type, name.data(), &length);
  return predefined_types_[type] = trace::type_value(name.data(), layout.element);
}

std::multimap<MPI_Request, Request>::iterator Recorder::oldest_request(MPI_Request handle) {
  const auto found = requests.lower_bound(handle);
  return found != requests.end() && found->first == handle ? found : requests.end();
}

void Recorder::count(const Payload& payload) {
  const std::size_t bytes = mpi::message_bytes(payload.count, payload.type);
  if (bytes == 0 && payload.link_bytes == 0) return;
  const trace::StreamKey key = trace::key_of(payload.collective, mpi::layout_of(payload.type).element, bytes);
  trace::Stream& stream = summary_.streams[key];
  stream.add({1, static_cast<double>(bytes), payload.link_bytes});
  summary_.busiest_link_bytes += payload.link_bytes;
  if (bytes < 4 * KiB || payload.buffer == MPI_IN_PLACE) return;
  // At growing and uneven intervals, so as not to keep step with fields that take turns.
  double& next = next_samples_[key];
  constexpr std::int64_t time_for_each_sampling_ns = 200;
  const bool affordable = sampling_ns_ * time_for_each_sampling_ns < policy::steady_ns() - started_ns_;
  if (stream.messages < next || (stream.samples > 0 && !affordable)) return;
  next = 1.25 * stream.messages + static_cast<double>(hash_of(job_.rank, stream.messages) % 4);
  sample(payload, stream);
}

void Recorder::sample(const Payload& payload, trace::Stream& stream) {
  const std::int64_t start_ns = policy::steady_ns();
  const mpi::IntCount items(payload.count, payload.type);
  const mpi::UserBuffer buffer{const_cast<void*>(payload.buffer), items.count(), items.type(),
                               mpi::layout_of(items.type())};
  transfer::PackedReader reader(p2p::engine->channel, buffer);
  stream.sample(reader, buffer.bytes(), buffer.layout.element);
  sampling_ns_ += policy::steady_ns() - start_ns;
}

void Recorder::complete_summary() {
  const transfer::Channel& channel = p2p::engine->channel;
  summary_.ranks = job_.ranks;
  if (job_.rank == 0) {
    summary_.nodes = static_cast<int>(std::set(job_.nodes.begin(), job_.nodes.end()).size());
    summary_.program = program_invocation_short_name;
  }
  summary_.seconds = 1e-9 * static_cast<double>(policy::steady_ns() - started_ns_ - sampling_ns_);
  summary_.seconds_in_calls = 1e-9 * static_cast<double>(inside_ns_);
  const std::optional<double> link = channel.policy.measured_ns_per_byte();
  summary_.links_measured = link ? 1 : 0;
  summary_.link_ns_per_byte = link.value_or(0);
  const policy::Statistics::Tally sent = channel.statistics.total();
  const double wire_bytes = summary_.busiest_link_bytes - static_cast<double>(sent.bytes - sent.wire_bytes);
  constexpr double memory_ns_per_byte = 0.15;
  const double ns_per_byte = link.value_or(job_.spans_nodes ? policy::host_ns_per_byte : memory_ns_per_byte);
  summary_.seconds_on_link = std::clamp(1e-9 * wire_bytes * ns_per_byte, 0.0, summary_.seconds_in_calls);
}

void Recorder::finish() {
  const FloatScope scope;
  complete_summary();
  write_trace(job_, forms_, {std::move(summary_), {folder_.seal(forms_, job_.rank)}}, overflow_, failure_);
  requests.clear();
}

}  // namespace compmpi::record
