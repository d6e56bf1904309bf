#include "hlo/mlir_strings.h"

#include "absl/strings/escaping.h"

namespace xla_gpu {

std::optional<std::string> UnescapeMlir(std::string_view text) {
  constexpr std::string_view kLetters = "nt\"\\";
  constexpr std::string_view kMeanings = "\n\t\"\\";
  std::string bytes;
  for (size_t at = text.find('\\'); at != std::string_view::npos;
       at = text.find('\\')) {
    bytes += text.substr(0, at);
    const std::string_view escape = text.substr(at + 1, 2);
    if (escape.empty()) return std::nullopt;
    if (const size_t letter = kLetters.find(escape[0]);
        letter != std::string_view::npos) {
      bytes += kMeanings[letter];
      text.remove_prefix(at + 2);
    } else if (std::string byte; absl::HexStringToBytes(escape, &byte)) {
      bytes += byte;
      text.remove_prefix(at + 3);
    } else {
      return std::nullopt;
    }
  }
  bytes += text;
  return bytes;
}

}  // namespace xla_gpu
