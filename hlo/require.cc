#include "hlo/require.h"

namespace xla_gpu {

MessagePart::MessagePart(const char* part) : text(part) {}
MessagePart::MessagePart(std::string_view part) : text(part) {}
MessagePart::MessagePart(const std::string& part) : text(part) {}
MessagePart::MessagePart(int64_t number) : text(std::to_string(number)) {}
MessagePart::MessagePart(const Shape& shape) : text(shape.ToString()) {}
MessagePart::MessagePart(const Dims& numbers) : text("{") {
  for (int64_t number : numbers) {
    text.append(text.size() > 1 ? "," : "").append(std::to_string(number));
  }
  text += '}';
}
MessagePart::~MessagePart() = default;

absl::Status RuleError(std::initializer_list<MessagePart> parts) {
  std::string message;
  for (const MessagePart& part : parts) message += part.text;
  return absl::InvalidArgumentError(message);
}

}  // namespace xla_gpu
