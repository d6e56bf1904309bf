#include "hlo/key_encoding.h"

namespace xla_gpu {

void AppendKey(int64_t value, std::string& key) {
  // Seven bits a byte, since nearly all values are small.
  auto bits = static_cast<uint64_t>(value);
  for (; bits >= 0x80; bits >>= 7) key += static_cast<char>(bits | 0x80);
  key += static_cast<char>(bits);
}

void AppendKey(std::span<const int64_t> values, std::string& key) {
  AppendKey(values.size(), key);
  for (int64_t value : values) AppendKey(value, key);
}

void AppendKey(std::string_view value, std::string& key) {
  AppendKey(value.size(), key);
  key += value;
}

void AppendKey(const Shape& value, std::string& key) {
  if (value.is_token()) {
    key += 't';
  } else if (value.is_tuple()) {
    key += '(';
    for (const Shape& element : value.elements()) AppendKey(element, key);
    key += ')';
  } else if (value.layout() != nullptr) {
    key += 'l';
    AppendKey(value.ToString(/*with_layout=*/true), key);
  } else {
    key += 'a';
    AppendKey(static_cast<int>(value.type()), key);
    AppendKey(value.dims(), key);
  }
}

}  // namespace xla_gpu
