#include "hlo/stablehlo/mlir_scanner.h"

#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "hlo/mlir_strings.h"
#include "hlo/stablehlo/program.h"

namespace xla_gpu::stablehlo {

MlirScanner::Level::Level(MlirScanner& in) : in_(in) {
  if (++in.depth_ > kMaxNesting) {
    in.Fail(in.offset(), {"this nests more than ", absl::StrCat(kMaxNesting),
                          " levels deep."});
  }
}

std::string_view MlirScanner::PeekIdentifier() const {
  const std::string_view text = rest();
  size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    if (!absl::ascii_isalnum(c) && c != '_' && c != '$' && c != '.' &&
        (c != '-' || text.substr(length).starts_with("->"))) {
      break;
    }
  }
  return text.substr(0, length);
}

std::string_view MlirScanner::Identifier(std::string_view what) {
  const size_t length = PeekIdentifier().size();
  if (length == 0) FailExpecting(what);
  return Take(length);
}

bool MlirScanner::AcceptKeyword(std::string_view keyword) {
  return rest().starts_with(keyword) && PeekIdentifier() == keyword &&
         Accept(keyword);
}

void MlirScanner::ExpectKeyword(std::string_view keyword) {
  if (!AcceptKeyword(keyword)) FailExpecting(absl::StrCat("'", keyword, "'"));
}

std::string MlirScanner::Quoted() {
  const size_t start = offset();
  if (!At('"')) FailExpecting("a string in double quotes");
  const size_t end = SkipString(start);
  if (!ok()) return "";
  std::optional<std::string> value =
      UnescapeMlir(Take(end - start).substr(1, end - start - 2));
  if (!value) Fail(start, {"the string has a bad escape sequence."});
  return std::move(value).value_or("");
}

std::string MlirScanner::Symbol(std::string_view what) {
  return At('"') ? Quoted() : std::string(Identifier(what));
}

void MlirScanner::SkipBrackets() {
  const size_t start = offset();
  int64_t depth = 0;
  do {
    if (rest().empty()) return Fail(start, {"this bracket is never closed."});
    if (At('"')) {
      Quoted();
    } else if (!Accept("->") && !Accept("<=") && !Accept(">=")) {
      const char c = Take(1)[0];
      depth += absl::StrContains("<([{", c);
      depth -= absl::StrContains(">)]}", c);
    }
  } while (depth > 0);
}

}  // namespace xla_gpu::stablehlo
