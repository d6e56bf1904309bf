#include "hlo/stablehlo/reader.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/byte_order_mark.h"
#include "base/status_macros.h"
#include "hlo/require.h"
#include "hlo/source_text.h"
#include "hlo/stablehlo/bytecode_reader.h"
#include "hlo/stablehlo/entry.h"
#include "hlo/stablehlo/text_reader.h"
#include "hlo/stablehlo/translator.h"
#include "hlo/verifier.h"

namespace xla_gpu {
namespace stablehlo {
namespace {

std::string_view SkipSpaceAndComments(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  while (text.starts_with("//")) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    text = absl::StripLeadingAsciiWhitespace(text);
  }
  return text;
}

bool StartsAsModuleBody(std::string_view text) {
  // A computation or an instruction of HLO may have any of these names.
  for (const std::string_view word :
       {"func.func", "builtin.func", "func", "sdy.mesh"}) {
    if (!absl::ConsumePrefix(&text, word)) continue;
    const std::string_view next = SkipSpaceAndComments(text);
    return next.size() < text.size() && next.find_first_of("{(=") != 0;
  }
  return text.starts_with('"');
}

std::string_view TextOf(const Operation& operation,
                        std::string_view attribute) {
  const Attribute* found = operation.Find(attribute);
  return found == nullptr ? "" : found->text;
}

std::vector<Annotation> DeviceCounts(const Operation& module) {
  std::vector<Annotation> annotations;
  for (const auto& [attribute, annotation] :
       {std::pair("mhlo.num_replicas", "replica_count"),
        std::pair("mhlo.num_partitions", "num_partitions")}) {
    const Attribute* count = module.Find(attribute);
    if (count != nullptr && count->integer > 1) {
      // A count that is too large stays so, for the compiler to refuse.
      annotations.push_back({annotation, absl::StrCat(std::min<int64_t>(
                                             count->integer, INT32_MAX))});
    }
  }
  return annotations;
}

// `main`, or else the only function that is not private. Null if there is none.
const Operation* FindEntry(const Region& body) {
  std::vector<const Operation*> candidates;
  for (const Operation& operation : body.operations) {
    if (operation.name != "func.func") continue;
    if (TextOf(operation, "sym_name") == "main") return &operation;
    if (TextOf(operation, "sym_visibility") != "private") {
      candidates.push_back(&operation);
    }
  }
  return candidates.size() == 1 ? candidates[0] : nullptr;
}

absl::Status TranslateEntry(const Operation& function, Translator& translator) {
  ASSIGN_OR_RETURN(Computation * entry,
                   translator.Function(TextOf(function, "sym_name")));
  translator.module().set_entry(entry);
  return ApplyEntryAttributes(function, translator);
}

absl::Status TranslateFunctions(const Region& body, const Place& place,
                                Translator& translator) {
  for (const Operation& operation : body.operations) {
    if (operation.name == "sdy.mesh") {
      translator.meshes().Declare(operation);
      continue;
    }
    const absl::Status status =
        operation.name == "func.func"
            ? translator.AddFunction(operation)
            : RuleError(
                  {"a file must be one module, with only functions in it."});
    if (!status.ok()) return translator.At(operation.place, "", status);
  }
  const Operation* entry = FindEntry(body);
  if (entry == nullptr) {
    return translator.At(
        place, "", RuleError({"there is no function to run. Name one @main."}));
  }
  const absl::Status status = TranslateEntry(*entry, translator);
  return status.ok() ? status : translator.At(entry->place, "", status);
}

absl::StatusOr<std::unique_ptr<Module>> Translate(
    const Program& program, const std::shared_ptr<SourceText>& source) {
  // Functions need no module around them.
  const Operation implicit = {
      .place = {.offset = source->text().empty() ? std::string_view::npos : 0}};
  const std::vector<Operation>& top = program.top().operations;
  const bool is_explicit = top.size() == 1 && top[0].name == "builtin.module" &&
                           top[0].regions.size() == 1;
  const Operation& outer = is_explicit ? top[0] : implicit;

  const std::string name = HloName(TextOf(outer, "sym_name"));
  auto module = std::make_unique<Module>(name.empty() ? "module" : name);
  module->set_source(source);
  module->set_annotations(DeviceCounts(outer));
  Translator translator(program, *source, *module);
  RETURN_IF_ERROR(TranslateFunctions(
      is_explicit ? outer.regions[0] : program.top(), outer.place, translator));
  RETURN_IF_ERROR(Verify(*module));
  return module;
}

}  // namespace
}  // namespace stablehlo

bool IsStableHlo(std::string_view contents) {
  using stablehlo::SkipSpaceAndComments;
  if (contents.starts_with(stablehlo::kBytecodeMagic)) return true;
  absl::ConsumePrefix(&contents, kByteOrderMark);
  std::string_view text = SkipSpaceAndComments(contents);
  if (!absl::ConsumePrefix(&text, "module") &&
      !absl::ConsumePrefix(&text, "builtin.module")) {
    return text.starts_with('#') || text.starts_with('!') ||
           stablehlo::StartsAsModuleBody(text);
  }
  // A computation of HLO may be called "module", too.
  text = SkipSpaceAndComments(text);
  if (!absl::ConsumePrefix(&text, "{")) {
    return text.starts_with('@') || text.starts_with("attributes");
  }
  text = SkipSpaceAndComments(text);
  return text.starts_with('}') || stablehlo::StartsAsModuleBody(text);
}

absl::StatusOr<std::unique_ptr<Module>> ParseStableHlo(
    std::string contents, std::string_view file_name) {
  stablehlo::Program program;
  if (contents.starts_with(stablehlo::kBytecodeMagic)) {
    RETURN_IF_ERROR(ReadBytecode(contents, file_name, program));
    return stablehlo::Translate(
        program, std::make_shared<SourceText>(std::string(file_name), ""));
  }
  if (contents.starts_with(kByteOrderMark)) {
    contents.erase(0, kByteOrderMark.size());
  }
  const auto source =
      std::make_shared<SourceText>(std::string(file_name), std::move(contents));
  RETURN_IF_ERROR(stablehlo::TextReader(*source, program).Read());
  return stablehlo::Translate(program, source);
}

}  // namespace xla_gpu
