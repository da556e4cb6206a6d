#include "trace/serial.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace compmpi::trace {
namespace {

class Writer {
 public:
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
    bytes.push_back(static_cast<char>(value));
  }
  void signed_number(std::int64_t value) {
    number(static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
  }

  // Of a fixed length, so that a longer run does not make a longer trace.
  void real(double value, std::size_t length = 4) {
    const std::uint32_t half = length < 4 ? 0x80U << 8 * (3 - length) : 0;
    const std::uint32_t bits = std::bit_cast<std::uint32_t>(static_cast<float>(std::max(value, 0.0))) + half;
    for (std::size_t i = 4 - length; i < 4; ++i) bytes.push_back(static_cast<char>(bits >> 8 * i));
  }

  void ranks(const RankSet& set) {
    number(set.runs.size());
    int last = -1;
    for (const RankSet::Run& run : set.runs) {
      number(run.first - last - 1);
      number(run.count - 1);
      if (run.count > 1) number(run.stride - 1);
      last = run.last();
    }
  }

  std::string bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t length) {
    if (length > rest_.size()) throw Damaged();
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  std::uint64_t number(std::uint64_t most = UINT64_MAX) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1)[0]);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80 && value <= most) return value;
      if (byte < 0x80) break;
    }
    throw Damaged();
  }
  std::int64_t signed_number() {
    const std::uint64_t value = number();
    return static_cast<std::int64_t>(value >> 1 ^ (0 - (value & 1)));
  }
  template <class Small>
  Small below(std::uint64_t limit) {
    if (limit == 0) throw Damaged();
    return static_cast<Small>(number(limit - 1));
  }

  // How many things follow, each of which takes a byte or more.
  std::size_t count(std::size_t least = 0) {
    const std::size_t value = number(rest_.size());
    if (value < least) throw Damaged();
    return value;
  }

  float real(std::size_t length = 4) {
    std::uint32_t bits = 0;
    for (const char byte : take(length))
      bits = bits >> 8 | std::uint32_t{static_cast<std::uint8_t>(byte)} << 24;
    const auto value = std::bit_cast<float>(bits);
    if (!std::isfinite(value) || value < 0) throw Damaged();
    return value;
  }

  RankSet ranks(int in_job) {
    RankSet set;
    int last = -1;
    for (std::size_t runs = count(1); runs > 0; --runs) {
      RankSet::Run run{last + 1 + below<int>(in_job - last - 1), 0, 1};
      run.count = 1 + below<int>(in_job - run.first);
      if (run.count > 1) run.stride = 1 + below<int>((in_job - 1 - run.first) / (run.count - 1));
      last = set.runs.emplace_back(run).last();
    }
    return set;
  }

  void expect_end() const {
    if (!rest_.empty()) throw Damaged();
  }

 private:
  std::string_view rest_;
};

// Calls visit() on each real number, in the order of the file.
template <class SomeSummary, class Visit>
void for_each_total(SomeSummary& summary, Visit visit) {
  for (auto* total :
       {&summary.seconds, &summary.seconds_in_calls, &summary.seconds_on_link, &summary.empty_polls,
        &summary.links_measured, &summary.link_ns_per_byte, &summary.busiest_link_bytes}) {
    visit(*total);
  }
}

template <class SomeStream, class Visit>
void for_each_real(SomeStream& stream, Visit visit) {
  for (auto* value : {&stream.messages, &stream.bytes, &stream.link_bytes, &stream.samples}) visit(*value);
  if (stream.samples == 0) return;
  for (auto* value : {&stream.least_share, &stream.most_share}) visit(*value);
  for (auto& result : stream.results) {
    for (auto* value : {&result.share, &result.encode_ns_per_byte, &result.decode_ns_per_byte}) visit(*value);
  }
}

double nearest_power_of_two(double value) { return value < 1 ? 0 : std::exp2(std::round(std::log2(value))); }

// Events are numbered in the order of their first use, so most items name the one after the item before.
void write_program(Writer& out, const Program& program) {
  out.number(program.bodies.size());
  std::int64_t last_event = -1;
  for (const Body& body : program.bodies) {
    out.number(body.size());
    for (const Item item : body) {
      const auto index = static_cast<std::int64_t>(item.index());
      out.number(2 * std::uint64_t{item.times - 1} + (item.is_loop() ? 1 : 0));
      out.signed_number(item.is_loop() ? index : index - std::exchange(last_event, index) - 1);
    }
  }
}

Program read_program(Reader& in, std::size_t events) {
  Program program;
  std::uint64_t last_event = UINT64_MAX;
  for (std::size_t bodies = in.count(1); bodies > 0; --bodies) {
    Body body;
    for (std::size_t items = in.count(bodies > 1 ? 1 : 0); items > 0; --items) {
      const std::uint64_t head = in.number(2 * std::uint64_t{UINT32_MAX} - 1);
      const bool is_loop = head % 2 == 1;
      const std::uint64_t index =
          is_loop ? in.signed_number() : last_event += in.signed_number() + std::uint64_t{1};
      if (index >= (is_loop ? program.bodies.size() : events)) throw Damaged();
      body.push_back({(is_loop ? Item::of_loop(index, 1) : Item::of_event(index)).symbol,
                      static_cast<std::uint32_t>(head / 2 + 1)});
    }
    program.bodies.push_back(std::move(body));
  }
  return program;
}

constexpr std::uint64_t has_base = 64;  // a flag among the bits of a form's number

void write_formula(Writer& out, const Formula& formula, Purpose purpose) {
  if (purpose == Purpose::merging) {
    out.number((formula.forms >> 64).to_ullong());
    out.number((formula.forms << 64 >> 64).to_ullong());
    out.number(formula.base);
  } else {
    const std::size_t form = formula.first_form();
    out.number(form % has_base + form / has_base * 2 * has_base + (formula.base != 0 ? has_base : 0));
    if (formula.base != 0) out.number(formula.base);
  }
  out.signed_number(formula.parameter);
}

Formula read_formula(Reader& in, const Forms& forms, Purpose purpose) {
  Formula formula{};
  const std::uint64_t first = in.number();
  if (purpose == Purpose::merging) {
    formula.forms = decltype(formula.forms)(first) << 64;
    formula.forms |= in.number();
  } else {
    const std::uint64_t form = first % has_base + first / (2 * has_base) * has_base;
    if (form >= forms.size()) throw Damaged();
    formula.forms.set(form);
  }
  if (purpose == Purpose::merging || (first & has_base) != 0)
    formula.base = in.below<std::int64_t>(INT64_MAX);
  formula.parameter = in.signed_number();
  return formula;
}

void write_column(Writer& out, const Column& column, Purpose purpose) {
  out.number(column.variants.size());
  for (const auto& [formula, ranks] : column.variants) {
    write_formula(out, formula, purpose);
    if (column.variants.size() > 1) out.ranks(ranks);
  }
}

void read_column(Reader& in, const Forms& forms, const Group& group, Purpose purpose, Column& column) {
  const std::size_t variants = in.count(1);
  for (std::size_t i = 0; i < variants; ++i) {
    Column::Variant& variant = column.variants.emplace_back();
    variant.formula = read_formula(in, forms, purpose);
    if (variants > 1) variant.ranks = in.ranks(forms.ranks());
    if (variants == 1 && purpose == Purpose::merging) variant.ranks = group.ranks;
  }
}

}  // namespace

std::string serialise(const Summary& summary) {
  Writer out;
  const auto write_real = [&](double value) { out.real(value); };
  out.number(summary.ranks);
  out.number(summary.nodes);
  out.number(summary.threads ? 1 : 0);
  out.number(summary.program.size());
  out.bytes += summary.program;
  for_each_total(summary, write_real);
  out.number(summary.streams.size());
  for (const auto& [key, stream] : summary.streams) {
    out.number(key.collective ? static_cast<unsigned>(*key.collective) + 1 : 0);
    out.number(static_cast<unsigned>(key.element));
    out.number(key.size_class);
    for_each_real(stream, write_real);
    out.number(stream.layout ? stream.layout->width : 0);
    if (!stream.layout) continue;
    for (const std::uint32_t distance :
         {std::uint32_t{stream.layout->stride}, stream.layout->row, stream.layout->plane})
      out.number(distance);
  }
  return out.bytes;
}

Summary parse_summary(std::string_view bytes) {
  Reader in(bytes);
  const auto read_real = [&](double& value) { value = in.real(); };
  Summary summary{in.below<int>(most_ranks + 1), in.below<int>(most_ranks + 1)};
  summary.threads = in.number(1) == 1;
  summary.program = in.take(in.count());
  for_each_total(summary, read_real);
  for (std::size_t streams = in.count(); streams > 0; --streams) {
    const auto call = in.below<int>(policy::collective_names.size() + 1);
    Stream& stream =
        summary.streams[{call > 0 ? std::optional(static_cast<policy::Collective>(call - 1)) : std::nullopt,
                         in.below<codecs::Element>(codecs::element_kinds), in.below<std::uint8_t>(63)}];
    for_each_real(stream, read_real);
    if (const auto width = in.below<std::uint8_t>(9); width > 0)
      stream.layout = {width, in.below<std::uint8_t>(65), in.below<std::uint32_t>(UINT32_MAX),
                       in.below<std::uint32_t>(UINT32_MAX)};
    if (stream.layout && (!std::has_single_bit(stream.layout->width) || stream.layout->stride == 0))
      throw Damaged();
  }
  in.expect_end();
  if (summary.ranks == 0) throw Damaged();
  return summary;
}

std::string serialise_structure(const std::vector<Group>& groups, Purpose purpose) {
  Writer out;
  out.number(groups.size());
  for (const Group& group : groups) {
    out.number(group.segment);
    out.ranks(group.ranks);
    out.number(group.events.size());
    for (const Pattern& pattern : group.events) {
      out.number(static_cast<unsigned>(pattern.call));
      out.number(pattern.columns.size());
      for (const Column& column : pattern.columns) {
        out.number(static_cast<unsigned>(column.key));
        write_column(out, column, purpose);
      }
    }
    write_program(out, group.program);
  }
  return out.bytes;
}

std::string serialise_timings(const std::vector<Group>& groups, Purpose purpose) {
  Writer out;
  for (const Group& group : groups) {
    const std::vector<double> times = group.program.occurrences(group.events.size());
    double total_ns = 0;
    for (std::size_t i = 0; i < times.size(); ++i)
      total_ns += times[i] * (group.events[i].before_ns + group.events[i].inside_ns);
    for (std::size_t i = 0; i < times.size(); ++i) {
      for (const float ns : {group.events[i].before_ns, group.events[i].inside_ns}) {
        // Most are noise, which would make up most of a file.
        const bool is_slight = purpose == Purpose::keeping && times[i] * ns < total_ns / 100;
        out.real(is_slight ? nearest_power_of_two(ns) : ns, 2);
      }
    }
  }
  return out.bytes;
}

std::vector<Group> parse_groups(const Forms& forms, std::string_view structure, std::string_view timings,
                                Purpose purpose) {
  Reader in(structure);
  Reader times(timings);
  std::vector<Group> groups;
  for (std::size_t left = in.count(); left > 0; --left) {
    Group& group = groups.emplace_back(Group{in.below<std::uint32_t>(UINT32_MAX), in.ranks(forms.ranks())});
    for (std::size_t events = in.count(); events > 0; --events) {
      Pattern& pattern = group.events.emplace_back(
          Pattern{in.below<Call>(static_cast<unsigned>(Call::count)), {}, times.real(2), times.real(2)});
      for (std::size_t columns = in.count(); columns > 0; --columns)
        read_column(in, forms, group, purpose,
                    pattern.columns.emplace_back(Column{in.below<Key>(static_cast<unsigned>(Key::count))}));
    }
    group.program = read_program(in, group.events.size());
  }
  in.expect_end();
  times.expect_end();
  return groups;
}

}  // namespace compmpi::trace
