#include "hlo/sharding/marks.h"

#include <utility>
#include <variant>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kOpenDimsStart = "unspecified_dims=[";
constexpr std::string_view kOfArguments = "spmd_parameters_shardings";
constexpr std::string_view kOfResults = "spmd_output_sharding";

std::vector<std::string> LeafTexts(std::string_view name,
                                   const Module& module) {
  const std::string_view text = module.annotation(name);
  if (text.empty()) return {};
  const absl::StatusOr<Sharding> tuple = ParseSharding(text);
  if (!tuple.ok()) return {};
  std::vector<std::string> texts;
  texts.reserve(tuple->leaves.size());
  for (const Sharding& leaf : tuple->leaves) texts.push_back(leaf.ToString());
  return texts;
}

}  // namespace

bool IsCallOf(std::string_view target, const Instruction& x) {
  const auto* call = std::get_if<CustomCallAttrs>(&x.attributes());
  return call != nullptr && call->custom_call_target == target;
}

std::string OpenDimsConfig(const Dims& open) {
  if (open.empty()) return "";
  return absl::StrCat(kOpenDimsStart, absl::StrJoin(open, ","), "]");
}

Dims OpenDimsOf(const Instruction& x) {
  const auto* call = std::get_if<CustomCallAttrs>(&x.attributes());
  if (call == nullptr) return {};
  std::string_view list = call->backend_config;
  if (!absl::ConsumePrefix(&list, kOpenDimsStart)) return {};
  Dims open;
  for (std::string_view item : absl::StrSplit(list, absl::ByAnyChar(",]"))) {
    int64_t d = 0;
    if (absl::SimpleAtoi(item, &d) && d >= 0 && d < x.shape().rank()) {
      open.push_back(d);
    }
  }
  return open;
}

EntryShardings EntryShardingsOf(const Module& module) {
  return {LeafTexts(kOfArguments, module), LeafTexts(kOfResults, module)};
}

bool HasEntryShardings(const Module& module) {
  return !module.annotation(kOfResults).empty();
}

void SetEntryShardings(std::vector<Sharding> arguments,
                       std::vector<Sharding> results, Module& module) {
  std::vector<Annotation> header = module.annotations();
  // The entry's layout has the shapes of the whole arrays.
  std::erase_if(header, [](const Annotation& x) {
    return x.name == kOfArguments || x.name == kOfResults ||
           x.name == "entry_computation_layout";
  });
  header.push_back({std::string(kOfArguments),
                    Sharding::Tuple(std::move(arguments)).ToString()});
  header.push_back({std::string(kOfResults),
                    Sharding::Tuple(std::move(results)).ToString()});
  module.set_annotations(std::move(header));
}

}  // namespace xla_gpu
