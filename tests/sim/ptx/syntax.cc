#include "tests/sim/ptx/syntax.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdlib>

namespace xla_gpu::sim {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' ||
         c == '.' || c == '%' || c == '$';
}

size_t LengthThrough(std::string_view text, std::string_view closer,
                     size_t from) {
  const size_t found = text.find(closer, from);
  return found == std::string_view::npos ? text.size() : found + closer.size();
}

// A mnemonic with its modifiers is one word, but `.reg.b32` is two.
size_t TokenLength(std::string_view text) {
  if (text[0] == '"') return LengthThrough(text, "\"", 1);
  if (!IsWordCharacter(text[0])) return 1;
  size_t length = 1;
  while (length < text.size() && !(text[0] == '.' && text[length] == '.')) {
    if (IsWordCharacter(text[length])) {
      ++length;
    } else if (text.substr(length, 2) == "::") {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

}  // namespace

Reader::Reader(std::string_view text) {
  uint32_t line = 1;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("//")) {
      length = LengthThrough(text, "\n", 2);
    } else if (text.starts_with("/*")) {
      length = LengthThrough(text, "*/", 2);
    } else if (text[0] != '\0' &&
               std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      length = TokenLength(text);
      tokens_.push_back({text.substr(0, length), line});
    }
    line += std::count(text.begin(), text.begin() + length, '\n');
    text.remove_prefix(length);
  }
}

std::string_view Reader::Peek(size_t ahead) const {
  return error_.empty() && position_ + ahead < tokens_.size()
             ? tokens_[position_ + ahead].text
             : "";
}

std::string_view Reader::Next() {
  if (!AtEnd()) return tokens_[position_++].text;
  Fail("the text ends too early", "");
  return "";
}

bool Reader::Accept(std::string_view token) {
  if (Peek() != token) return false;
  ++position_;
  return true;
}

void Reader::Expect(std::string_view token) {
  if (const std::string_view found = Next(); found != token) {
    Fail("expected '" + std::string(token) + "' but found", found);
  }
}

bool Reader::Until(std::string_view closer) {
  if (AtEnd()) Expect(closer);
  return error_.empty() && !Accept(closer);
}

bool Reader::AtLiteral() const {
  return !AtEnd() && (Peek() == "-" || IsDigit(Peek()[0]));
}

Literal Reader::ReadLiteral() {
  const bool is_negative = Accept("-");
  const std::string text(Next());
  const char prefix =
      text.size() > 2 && text[0] == '0' ? std::tolower(text[1]) : 0;
  Literal literal;
  char* end = nullptr;
  if (prefix == 'f' || prefix == 'd') {
    literal = {std::strtoull(text.c_str() + 2, &end, 16),
               prefix == 'f' ? 32 : 64};
  } else if (text.find('.') != std::string::npos) {
    literal = {std::bit_cast<uint64_t>(std::strtod(text.c_str(), &end)), 64};
  } else {
    literal.bits = std::strtoull(text.c_str(), &end, 0);
    if (*end == 'U') ++end;
  }
  if (*end != '\0') Fail("expected a number but found", text);
  if (is_negative) {
    literal.bits = literal.float_bits == 0
                       ? -literal.bits
                       : literal.bits ^ uint64_t{1} << (literal.float_bits - 1);
  }
  return literal;
}

uint32_t Reader::ReadCount() {
  const uint64_t count = ReadLiteral().bits;
  if (count > INT32_MAX) Fail("the number is out of range", "");
  return error_.empty() ? count : 0;
}

int64_t Reader::ReadOffset() {
  uint64_t offset = 0;
  while (Accept("+") || Peek() == "-") offset += ReadLiteral().bits;
  return offset;
}

void Reader::SkipLine() {
  while (!AtEnd() && tokens_[position_].line == line()) ++position_;
}

uint32_t Reader::line() const {
  return position_ == 0 ? 1 : tokens_[position_ - 1].line;
}

void Reader::Fail(std::string_view complaint, std::string_view token) {
  if (!error_.empty()) return;
  error_ = "PTX line " + std::to_string(line()) + ": " + std::string(complaint);
  if (!token.empty()) error_ += " '" + std::string(token) + "'";
}

Declaration ReadDeclaration(Reader& reader, Space space) {
  Declaration declaration = {.space = space};
  uint64_t size = 1;
  bool is_pointer = false;
  while (reader.Peek().starts_with('.')) {
    const std::string_view word = reader.Next();
    if (word == ".align") {
      // After `.ptr` it describes what the parameter points to.
      const uint32_t alignment = reader.ReadCount();
      if (!is_pointer) declaration.alignment = alignment;
    } else if (word == ".ptr" ||
               (is_pointer &&
                (word == ".global" || word == ".shared" || word == ".const"))) {
      is_pointer = true;
    } else if (word == ".v2" || word == ".v4") {
      size *= word[2] - '0';
    } else if (const std::optional<Type> type = ParseType(word.substr(1));
               type && !type->is_predicate()) {
      declaration.type = *type;
    } else {
      reader.Fail("unknown attribute", word);
    }
  }
  size *= declaration.type.bytes();
  declaration.alignment = std::max<uint32_t>(declaration.alignment, size);
  declaration.name = reader.Next();
  while (reader.Accept("[")) {
    size *= reader.Peek() == "]" ? 0 : reader.ReadCount();
    if (size > INT32_MAX) reader.Fail("too many bytes in", declaration.name);
    reader.Expect("]");
  }
  declaration.size = reader.error().empty() ? size : 0;
  return declaration;
}

}  // namespace xla_gpu::sim
