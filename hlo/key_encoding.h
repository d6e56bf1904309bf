#ifndef XLA_GPU_HLO_KEY_ENCODING_H_
#define XLA_GPU_HLO_KEY_ENCODING_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "hlo/shape.h"

namespace xla_gpu {

// Each appends bytes that tell `value` from all others of its type and are no
// prefix of theirs, so that a sequence of them makes an exact key.
void AppendKey(int64_t value, std::string& key);
void AppendKey(std::span<const int64_t> values, std::string& key);
void AppendKey(std::string_view value, std::string& key);
void AppendKey(const Shape& value, std::string& key);  // With its layouts.

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_KEY_ENCODING_H_
