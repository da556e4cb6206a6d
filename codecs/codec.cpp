#include "codecs/codec.hpp"

namespace compmpi::codecs {

const Codec none_codec = {
    CodecId::none,
    "none",
    [](const Encoding&, Bytes raw, std::byte*) { return raw.size(); },
    [](Element, Bytes payload, const Past&, MutableBytes raw) {
      if (payload.size() != raw.size()) return false;
      std::copy(payload.begin(), payload.end(), raw.begin());
      return true;
    },
    0.06,
    0.06,
};

Encoding encoding_for(CodecId wanted, Element element, const Tolerance& tolerance) {
  const bool has_bound =
      tolerance.kind == Tolerance::Kind::absolute || tolerance.kind == Tolerance::Kind::bits;
  if (wanted == CodecId::bounded && !has_bound) return {CodecId::exact, element, {}};
  if (wanted == CodecId::strong && !has_bound) return {wanted, element, {}};
  if (wanted == CodecId::zfp && !is_float(element)) return {CodecId::exact, element, {}};
  return {wanted, element, may_lose(wanted) ? tolerance : Tolerance{}};
}

}  // namespace compmpi::codecs
