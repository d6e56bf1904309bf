#include "hlo/backend_config.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "hlo/mlir_strings.h"

namespace xla_gpu {
namespace {

absl::Status Malformed(std::string_view expected, std::string_view at) {
  return absl::InvalidArgumentError(
      absl::StrCat("backend_config must be a dictionary such as {name = \"f\", "
                   "size = 4}. Expected ",
                   expected, " at '", at.substr(0, 24), "'"));
}

// Takes what comes before the first of `ends` that is outside all strings and
// brackets, and that character too.
std::string_view TakeUntil(std::string_view& text, std::string_view ends) {
  int depth = 0;
  bool in_string = false;
  size_t at = 0;
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      if (c == '\\') ++at;
      in_string = c != '"';
    } else if (depth == 0 && ends.find(c) != std::string_view::npos) {
      break;
    } else {
      in_string = c == '"';
      depth += c == '[' || c == '{' || c == '(' || c == '<';
      depth -= c == ']' || c == '}' || c == ')' || c == '>';
    }
  }
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return absl::StripAsciiWhitespace(taken);
}

absl::StatusOr<std::string> Unquote(std::string_view text) {
  if (text.size() < 2 || !text.ends_with('"')) {
    return Malformed("a string that ends", text);
  }
  std::optional<std::string> bytes =
      UnescapeMlir(text.substr(1, text.size() - 2));
  if (!bytes)
    return Malformed("a string whose escapes are two hexadecimal digits", text);
  return *std::move(bytes);
}

std::optional<Dims> ReadIntegers(std::string_view list) {
  Dims integers;
  for (std::string_view item :
       absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(TakeUntil(item, ":"), &integers.emplace_back())) {
      return std::nullopt;
    }
  }
  return integers;
}

absl::StatusOr<ConfigValue> ReadValue(std::string_view typed) {
  std::string_view text = TakeUntil(typed, ":");
  if (text.starts_with('"')) return Unquote(text);
  if (text == "true" || text == "false") return int64_t{text == "true"};
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (double number = 0; absl::SimpleAtod(text, &number)) return number;
  if (absl::ConsumePrefix(&text, "array<")) {
    absl::ConsumeSuffix(&text, ">");
    TakeUntil(text, ":");
  } else if (absl::ConsumePrefix(&text, "dense<")) {
    absl::ConsumeSuffix(&text, ">");
  } else if (!text.starts_with('[')) {
    return ConfigValue();
  }
  if (absl::ConsumePrefix(&text, "[")) absl::ConsumeSuffix(&text, "]");
  const std::optional<Dims> integers = ReadIntegers(text);
  return integers ? ConfigValue(*integers) : ConfigValue();
}

}  // namespace

absl::StatusOr<BackendConfig> ParseBackendConfig(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "{") || !absl::ConsumeSuffix(&text, "}")) {
    return Malformed("braces", text);
  }
  BackendConfig config;
  while (!absl::StripAsciiWhitespace(text).empty()) {
    const std::string_view entry = TakeUntil(text, ",");
    std::string_view value = entry;
    std::string name(TakeUntil(value, "="));
    if (name.empty() || value.empty()) return Malformed("name = value", entry);
    if (name.starts_with('"')) {
      ASSIGN_OR_RETURN(name, Unquote(name));
    }
    ASSIGN_OR_RETURN(config[name], ReadValue(value));
  }
  return config;
}

}  // namespace xla_gpu
