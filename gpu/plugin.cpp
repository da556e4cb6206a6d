// A plug-in: compiled once for each vendor, whose header COMPMPI_VENDOR_HEADER names.
#include <cmath>
#include <utility>
#include <vector>

#include "gpu/kernels/decode_tiles.hpp"
#include "gpu/kernels/elementwise.hpp"
#include "gpu/kernels/encode_tiles.hpp"
#include "gpu/kernels/zfp.hpp"

namespace compmpi::gpu {
namespace {

using namespace kernels;
using codecs::CodecId;
using codecs::Element;
using codecs::with_width;
using Kind = codecs::Tolerance::Kind;

template <class T, class Byte>
T* as(Byte* address) {
  return reach(reinterpret_cast<T*>(address));
}

template <class Visit>
void with_float(Element element, Visit visit) {
  return element == Element::f32 ? visit(float{}) : visit(double{});
}

// Calls visit(quantiser), for a tolerance that has a bound.
template <class Visit>
void with_quantiser(const codecs::Tolerance& tolerance, Element element, Visit visit) {
  with_float(element, [&](auto zero) {
    using Float = decltype(zero);
    if (tolerance.kind == Kind::absolute) return visit(Grid<Float>{{tolerance.scale, tolerance.amount}});
    visit(Precision<Float>{codecs::block::half_of_last_bit<Float>(static_cast<int>(tolerance.amount))});
  });
}

unsigned blocks_for(std::size_t count) {
  return static_cast<unsigned>(std::clamp<std::size_t>(count / (16 * threads), 1, 8192));
}

Lead lead_of(const ChunkStart& start) {
  const CodecId codec = start.header.codec;
  const std::size_t extra = codec == CodecId::zfp       ? sizeof(start.preamble)
                            : codec == CodecId::bounded ? sizeof(start.scale)
                                                        : 0;
  return {load<decltype(Lead::words)>(&start), static_cast<Word>(header_words + extra / sizeof(Word))};
}

ZfpLayout zfp_layout_of(const ChunkStart& start) {
  const std::size_t width = width_of(start.header.element);
  const std::size_t values = start.header.raw_bytes / width;
  const Word cell_bits =
      std::max(static_cast<Word>(std::floor(4 * start.preamble.parameter + 0.5)), width == 4 ? 9U : 12U);
  const std::size_t stream_words = round_up(divide_up<std::size_t>(values, 4) * cell_bits, 64) / 32;
  return {static_cast<Word>(values), cell_bits, static_cast<Word>(stream_words), lead_of(start)};
}

class VendorQueue final : public Queue {
 public:
  explicit VendorQueue(Context context) : context_(context) {}

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    enqueue([&] { return stream_.copy(to, from, bytes); });
  }

  void gather(const Scattering& from, std::size_t offset, std::size_t bytes, std::byte* packed) override {
    move(from, offset, bytes, packed, true);
  }

  void scatter(const Scattering& to, std::size_t offset, std::size_t bytes,
               const std::byte* packed) override {
    move(to, offset, bytes, const_cast<std::byte*>(packed), false);
  }

  void combine(Element element, Combine how, const std::byte* operand, std::byte* total,
               std::size_t bytes) override {
    with_width(width_of(element), [&](auto zero) {
      using T = decltype(zero);
      const std::size_t count = bytes / sizeof(T);
      launch(blocks_for(count),
             CombineValues<T>{as<const T>(operand), {as<T>(total), how, is_float(element)}, count});
    });
  }

  void round_to(const codecs::Tolerance& tolerance, Element element, const std::byte* values,
                std::byte* rounded, std::size_t bytes) override {
    with_quantiser(tolerance, element, [&](auto quantiser) {
      using Bits = typename decltype(quantiser)::Bits;
      const std::size_t count = bytes / sizeof(Bits);
      launch(blocks_for(count),
             RoundValues<decltype(quantiser)>{quantiser, as<const Bits>(values), as<Bits>(rounded), count});
    });
  }

  bool prepare() override {
    if (report_ != nullptr) return true;
    const Current current(context_);
    void* memory = nullptr;
    if (ledger_ == nullptr && vendor::allocate(Memory::device, &memory, sizeof(Ledger)) == nullptr) {
      ledger_ = static_cast<Ledger*>(memory);
      enqueue([&] { return stream_.zero(ledger_, sizeof(Ledger)); });
    }
    if (ledger_ != nullptr && vendor::allocate(Memory::pinned, &memory, sizeof(Report)) == nullptr)
      report_ = static_cast<Report*>(memory);
    return report_ != nullptr;
  }

  void find_range(Element element, const std::byte* values, std::size_t bytes) override {
    expect(element);
    with_float(element, [&](auto zero) {
      using Bits = BitsOf<decltype(zero)>;
      const std::size_t count = bytes / sizeof(Bits);
      launch(blocks_for(count),
             FindRange<Bits>{as<const Bits>(values), count, reach(ledger_), reach(report_)});
    });
  }

  void encode(const codecs::Encoding& encoding, const std::byte* raw, std::size_t bytes,
              std::byte* chunk) override {
    expect(encoding.element);
    ChunkStart start{
        {0, codecs::chunk_version, encoding.codec, encoding.element, 0, static_cast<Word>(bytes), 0}, {}};
    if (encoding.codec == CodecId::zfp) {
      start.preamble = {codecs::zfp::Mode::rate, 0, encoding.tolerance.amount};
      return encode_zfp(zfp_layout_of(start), raw, chunk);
    }
    start.scale = encoding.tolerance.scale;
    const auto tiles = [&](auto zero, auto quantiser) {
      using T = decltype(zero);
      launch(divide_up<Word>(bytes / sizeof(T), Tile<T>::most_values),
             EncodeTiles<T, decltype(quantiser)>{as<const T>(raw), static_cast<Word>(bytes), quantiser,
                                                 lead_of(start), as<Word>(chunk), reach(ledger_),
                                                 reach(report_)});
    };
    if (encoding.codec == CodecId::exact)
      return with_width(width_of(encoding.element), [&](auto zero) { tiles(zero, NoLoss()); });
    with_quantiser(encoding.tolerance, encoding.element,
                   [&](auto quantiser) { tiles(typename decltype(quantiser)::Bits{}, quantiser); });
  }

  void decode(const ChunkStart& start, const std::byte* chunk, Combine how, std::byte* raw) override {
    const codecs::ChunkHeader& header = start.header;
    expect(header.element);
    if (header.codec == CodecId::zfp) return decode_zfp(start, chunk, how, raw);
    with_width(width_of(header.element), [&](auto zero) {
      using T = decltype(zero);
      const Word tiles = divide_up<Word>(header.raw_bytes / sizeof(T), Tile<T>::most_values);
      const Lead lead = lead_of(start);
      if ((lead.count + divide_up<Word>(tiles, 2) - header_words) * sizeof(Word) > header.payload_bytes)
        return;
      const codecs::block::GridConstants<FloatOf<T>> grid(header.codec == CodecId::bounded ? start.scale : 1);
      launch(tiles, DecodeTiles<T>{as<const Word>(chunk),
                                   lead,
                                   {grid},
                                   {as<T>(raw), how, is_float(header.element)},
                                   header.raw_bytes,
                                   reach(ledger_),
                                   reach(report_)});
    });
  }

  Error finish() override {
    if (opened_) {
      const Current current(context_);
      note(stream_.wait());
    }
    return std::exchange(error_, nullptr);
  }

  Outcome outcome() const override {
    Outcome outcome{report_->chunk_bytes, report_->failed != 0, {}};
    if (report_->high_key == 0) return outcome;
    with_float(element_, [&](auto zero) {
      using Bits = BitsOf<decltype(zero)>;
      const auto value_of = [](Bits key) { return std::bit_cast<decltype(zero)>(bits_of_key(key)); };
      outcome.range = {value_of(~static_cast<Bits>(report_->low_key)),
                       value_of(static_cast<Bits>(report_->high_key))};
    });
    return outcome;
  }

 private:
  void note(Error error) {
    if (error_ == nullptr) error_ = error;
  }

  template <class Call>
  void enqueue(Call call) {
    const Current current(context_);
    if (!opened_) {
      const Error error = stream_.open();
      opened_ = error == nullptr;
      note(error);
    }
    if (opened_) note(call());
  }

  template <class Kernel>
  void launch(unsigned blocks, const Kernel& kernel) {
    enqueue([&] { return stream_.launch(blocks, kernel); });
  }

  // A launch that never happens must not leave an earlier one's outcome.
  void expect(Element element) {
    element_ = element;
    *report_ = {0, 1, 0, 0};
  }

  void move(Scattering scattering, std::size_t offset, std::size_t bytes, std::byte* packed, bool gathers) {
    scattering.runs = reach(scattering.runs);
    scattering.first_run = reach(scattering.first_run);
    const bool aligned = (offset | bytes | reinterpret_cast<std::uintptr_t>(packed)) % scattering.unit == 0;
    with_width(aligned ? scattering.unit : 1, [&](auto zero) {
      using Unit = decltype(zero);
      const std::size_t count = bytes / sizeof(Unit);
      launch(blocks_for(count), MoveUnits<Unit>{scattering, static_cast<std::int64_t>(offset),
                                                as<Unit>(packed), count, gathers});
    });
  }

  static unsigned zfp_blocks(const ZfpLayout& layout) {
    return divide_up(layout.values, 4 * zfp_cells_in_block);
  }

  void encode_zfp(const ZfpLayout& layout, const std::byte* raw, std::byte* chunk) {
    const std::size_t payload_bytes = sizeof(codecs::zfp::Preamble) + layout.stream_words * sizeof(Word);
    if (payload_bytes >= layout.values * width_of(element_)) return;
    with_float(element_, [&](auto zero) {
      using Float = decltype(zero);
      launch(zfp_blocks(layout),
             EncodeZfp<Float>{as<const Float>(raw), layout, as<Word>(chunk), reach(ledger_), reach(report_)});
    });
  }

  void decode_zfp(const ChunkStart& start, const std::byte* chunk, Combine how, std::byte* raw) {
    const ZfpLayout layout = zfp_layout_of(start);
    if (sizeof(start.preamble) + layout.stream_words * sizeof(Word) != start.header.payload_bytes) return;
    with_float(element_, [&](auto zero) {
      using Float = decltype(zero);
      launch(zfp_blocks(layout), DecodeZfp<Float>{as<const Word>(chunk),
                                                  layout,
                                                  {as<BitsOf<Float>>(raw), how, true},
                                                  reach(ledger_),
                                                  reach(report_)});
    });
  }

  Context context_;
  Stream stream_;
  bool opened_ = false;
  Error error_ = nullptr;
  Ledger* ledger_ = nullptr;
  Report* report_ = nullptr;
  Element element_ = Element::u8;
};

class VendorDevice final : public Device {
 public:
  explicit VendorDevice(Context context) : context_(context) {}

  Context context() const { return context_; }

  std::byte* allocate(Memory memory, std::size_t bytes) override {
    const Current current(context_);
    void* address = nullptr;
    return vendor::allocate(memory, &address, bytes) == nullptr ? static_cast<std::byte*>(address) : nullptr;
  }

  void release(Memory memory, std::byte* address) override {
    const Current current(context_);
    vendor::release(memory, address);
  }

  Queue* open_queue() override { return new VendorQueue(context_); }

 private:
  Context context_;
};

class VendorRuntime final : public Runtime {
 public:
  Device* device_of(const void* address) override { return device_in(context_of(address)); }
  Device* device_numbered(int number) override { return device_in(context_numbered(number)); }

 private:
  Device* device_in(const std::optional<Context>& context) {
    if (!context) return nullptr;
    for (VendorDevice* device : devices_) {
      if (device->context() == *context) return device;
    }
    return devices_.emplace_back(new VendorDevice(*context));
  }

  std::vector<VendorDevice*> devices_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Runtime* compmpi_gpu_runtime() {
  static auto* const runtime = new VendorRuntime;
  return runtime;
}

}  // namespace compmpi::gpu
