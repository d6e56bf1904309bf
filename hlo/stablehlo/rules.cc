#include "hlo/stablehlo/rules.h"

#include <unordered_map>

#include "absl/strings/str_cat.h"

namespace xla_gpu::stablehlo {

const Rule* FindRule(std::string_view name) {
  static const auto* const by_name = [] {
    auto* map = new std::unordered_map<std::string_view, const Rule*>;
    for (const std::span<const Rule> table :
         {ArrayRules(), CallRules(), ChloRules(), ContractionRules(),
          DeviceRules(), ElementwiseRules(), RegionRules(), ShardyRules()}) {
      for (const Rule& rule : table) map->emplace(rule.name, &rule);
    }
    return map;
  }();
  const auto found = by_name->find(name);
  return found == by_name->end() ? nullptr : found->second;
}

std::string UnknownOperationMessage(std::string_view name) {
  return absl::StrCat(
      "the operation '", Excerpt(name),
      "' is not supported here. Check its spelling, or lower it to StableHLO.");
}

absl::StatusOr<Values> TranslateDirectly(Site& site) { return site.Finish(); }

}  // namespace xla_gpu::stablehlo
