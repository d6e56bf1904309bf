#include "xla_gpu/foreign_formats.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/byte_order_mark.h"
#include "hlo/stablehlo/bytecode_reader.h"

namespace xla_gpu {
namespace {

// Every format here shows itself within so many bytes.
constexpr size_t kHeadBytes = 256;

bool StartsWithAny(std::string_view text,
                   std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(
      starts, [&](std::string_view start) { return text.starts_with(start); });
}

// With a byte-order mark, or with a zero beside each of its first letters.
bool IsWideText(std::string_view head) {
  if (StartsWithAny(head, {"\xFF\xFE", "\xFE\xFF"})) return true;
  constexpr size_t kBytesSeen = 8;
  if (head.size() < kBytesSeen) return false;
  for (size_t i = 0; i < kBytesSeen; i += 2) {
    const char letter = head[i] == 0 ? head[i + 1] : head[i];
    if ((head[i] != 0 && head[i + 1] != 0) ||
        !(absl::ascii_isprint(letter) || absl::ascii_isspace(letter))) {
      return false;
    }
  }
  return true;
}

// XLA's messages start with a name or a module as field 1: a tag, a length in
// base 128, and so many bytes. Field 2 or 3 follows, unless the file ends.
bool IsBinaryProtobuf(std::string_view contents) {
  constexpr int kMostLengthBits = 35;
  if (!absl::ConsumePrefix(&contents, "\x0A")) return false;
  size_t length = 0;
  for (int shift = 0; shift < kMostLengthBits && !contents.empty();
       shift += 7) {
    const size_t digit = static_cast<unsigned char>(contents[0]);
    contents.remove_prefix(1);
    length |= (digit % 128) << shift;
    if (digit >= 128) continue;
    if (length == contents.size()) return absl::StrContains(contents, '\x12');
    return length < contents.size() &&
           StartsWithAny(contents.substr(length), {"\x12", "\x1A"});
  }
  return false;
}

// The first word is a field of HloProto, HloModuleProto or HloSnapshot.
bool IsTextProtobuf(std::string_view head) {
  while (head.starts_with('#')) {
    head.remove_prefix(std::min(head.find('\n'), head.size()));
    head = absl::StripLeadingAsciiWhitespace(head);
  }
  if (absl::ConsumePrefix(&head, "{")) {
    return StartsWithAny(absl::StripLeadingAsciiWhitespace(head),
                         {"\"hloModule\"", "\"hlo_module\"", "\"name\""});
  }
  return StartsWithAny(head,
                       {"hlo_module {", "hlo {", "arguments {", "name:"}) &&
         absl::StrContains(head, ':') && !absl::StrContains(head, " = ");
}

}  // namespace

std::optional<std::string_view> ExplainForeignFormat(
    std::string_view contents) {
  const std::string_view head = contents.substr(0, kHeadBytes);
  std::string_view text = head;
  absl::ConsumePrefix(&text, kByteOrderMark);
  text = absl::StripLeadingAsciiWhitespace(text);

  if (IsWideText(head)) {
    return "this is UTF-16 or UTF-32 text. Save it as UTF-8, or convert it "
           "with `iconv -f UTF-16 -t UTF-8`.";
  }
  if (IsBinaryProtobuf(contents) || IsTextProtobuf(text)) {
    return "this is a protobuf, but HLO is read as text. Dump it with "
           "--xla_dump_hlo_as_text in XLA_FLAGS and give the .txt file, or in "
           "JAX save `jit(f).lower(...).as_text()`.";
  }
  if (StartsWithAny(head, {"\x1F\x8B", "\x28\xB5\x2F\xFD", "\xFD\x37zXZ",
                           "PK\x03\x04"})) {
    return "this is a compressed file or an archive. Unpack it first.";
  }
  if (head.starts_with("\x93NUMPY")) {
    return "this is an array, not a module. `hlo-run` takes arrays in "
           "--inputs.";
  }
  if (StartsWithAny(text, {"digraph ", "<!DOCTYPE", "<html"})) {
    return "this is a picture of a module, or a web page. Give the text that "
           "--xla_dump_hlo_as_text writes.";
  }
  // The reader can point at a single stray zero.
  if (std::ranges::count(head, '\0') < 2) return std::nullopt;
  if (absl::StrContains(contents, stablehlo::kBytecodeMagic)) {
    return "this has MLIR bytecode within it, as what `jax.export` serialises "
           "does. Save `deserialize(...).mlir_module_serialized` instead.";
  }
  return "this is binary data, but no StableHLO bytecode. Give that, or the "
         "text of HLO or StableHLO.";
}

}  // namespace xla_gpu
