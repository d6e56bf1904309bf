#ifndef XLA_GPU_HLO_REQUIRE_H_
#define XLA_GPU_HLO_REQUIRE_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "hlo/shape.h"

// Checks whose errors have no place yet: a caller that knows it adds it.

// Returns an error made of the further arguments unless `condition` holds.
#define REQUIRE(condition, ...)                                   \
  do {                                                            \
    if (!(condition)) return ::xla_gpu::RuleError({__VA_ARGS__}); \
  } while (false)

namespace xla_gpu {

// A part of a message: text, a number, a list of numbers or a shape.
struct MessagePart {
  // NOLINTBEGIN(google-explicit-constructor): they make messages read plainly.
  MessagePart(const char* part);
  MessagePart(std::string_view part);
  MessagePart(const std::string& part);
  MessagePart(int64_t number);
  MessagePart(const Dims& numbers);
  MessagePart(const Shape& shape);
  // NOLINTEND(google-explicit-constructor)
  ~MessagePart();

  std::string text;
};
absl::Status RuleError(std::initializer_list<MessagePart> parts);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_REQUIRE_H_
