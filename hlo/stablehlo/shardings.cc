#include "hlo/stablehlo/shardings.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/require.h"

namespace xla_gpu::stablehlo {
namespace {

// One for each result, or one for all if there is none. Empty if the operation
// has no sharding.
absl::StatusOr<std::vector<OpenSharding>> ResultShardings(Site& site) {
  std::vector<OpenSharding> shardings;
  const Attribute* given = FindSharding(site.operation().dictionary);
  if (given == nullptr) return shardings;
  const std::vector<ValueId>& results = site.operation().results;
  Translator& translator = site.translator();
  if (given->kind != Attribute::Kind::kString) {
    REQUIRE(results.empty() || given->items.size() == results.size(), "it has ",
            std::ssize(results), " results, but shardings for ",
            std::ssize(given->items), ".");
    for (size_t i = 0; i < given->items.size(); ++i) {
      ASSIGN_OR_RETURN(
          shardings.emplace_back(),
          ReadSharding(
              translator, *given->items[i],
              results.empty() ? Shape() : site.TypeOf(results[i]).shape));
    }
    return shardings;
  }
  const Shape shape = site.shape();
  ASSIGN_OR_RETURN(const OpenSharding all,
                   ReadSharding(translator, *given, shape));
  if (results.size() <= 1 || all.sharding.kind != Sharding::Kind::kTuple) {
    return std::vector(std::max<size_t>(results.size(), 1), all);
  }
  auto leaf = all.sharding.leaves.begin();
  for (const Shape& element : shape.elements()) {
    const auto first = std::exchange(leaf, leaf + element.leaf_count());
    shardings.push_back(
        {element.is_tuple() ? Sharding::Tuple({first, leaf}) : *first});
  }
  return shardings;
}

}  // namespace

bool IsSharded(const Translator& translator) {
  return translator.module().partition_count() > 1;
}

const Attribute* FindSharding(const Attribute* dictionary) {
  if (dictionary == nullptr) return nullptr;
  const Attribute* found = dictionary->Find("sdy.sharding");
  if (found != nullptr) return found;
  found = dictionary->Find("mhlo.sharding");
  return found == nullptr || found->text.empty() ? nullptr : found;
}

absl::StatusOr<OpenSharding> ReadSharding(Translator& translator,
                                          const Attribute& attribute,
                                          const Shape& shape) {
  return ReadSharding(translator, attribute, shape, translator.manual_axes());
}

absl::StatusOr<OpenSharding> ReadSharding(Translator& translator,
                                          const Attribute& attribute,
                                          const Shape& shape,
                                          const ManualAxes& manual) {
  ASSIGN_OR_RETURN(OpenSharding read,
                   translator.meshes().Read(attribute, manual));
  const absl::StatusOr<std::vector<Sharding>> leaves = LeafShardings(
      read.sharding, shape, translator.module().partition_count());
  REQUIRE(leaves.ok(), "its sharding is wrong: ", leaves.status().message());
  for (const Sharding& leaf : *leaves) {
    RETURN_IF_ERROR(
        translator.CountDeviceLists(leaf.devices.size() * sizeof(int64_t)));
  }
  return read;
}

Instruction* AddMark(HloBuilder builder, std::string_view target,
                     Instruction* x, const Shape& shape,
                     const OpenSharding& sharding) {
  Instruction* mark = builder.Add(
      Opcode::kCustomCall, shape, {x},
      CustomCallAttrs{.custom_call_target = std::string(target),
                      .backend_config = OpenDimsConfig(sharding.open)});
  mark->SetAnnotation(kShardingAnnotation, sharding.sharding.ToString());
  return mark;
}

absl::Status AnnotateCall(Site& site, Instruction& call) {
  if (!IsSharded(site.translator())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<OpenSharding> shardings,
                   ResultShardings(site));
  if (shardings.empty()) {
    // Nothing else need show that it is within a manual computation.
    if (call.HasSideEffect() && !site.translator().manual_axes().empty() &&
        !IsCallOf("annotate_device_placement", call)) {
      call.SetAnnotation(kShardingAnnotation, "{manual}");
    }
    return absl::OkStatus();
  }
  Sharding all = shardings[0].sharding;
  if (site.result_count() > 1) {
    all = Sharding::Tuple({});
    for (const auto& [sharding, open] : shardings) {
      if (sharding.kind != Sharding::Kind::kTuple) {
        all.leaves.push_back(sharding);
      }
      all.leaves.insert(all.leaves.end(), sharding.leaves.begin(),
                        sharding.leaves.end());
    }
  }
  call.SetAnnotation(kShardingAnnotation, all.ToString());
  return absl::OkStatus();
}

absl::Status ConstrainResults(Site& site, Values& results) {
  if (FindSharding(site.operation().dictionary) == nullptr ||
      site.opcode() == Opcode::kCustomCall || !IsSharded(site.translator())) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<OpenSharding> shardings,
                   ResultShardings(site));
  for (size_t i = 0; i < std::min(results.size(), shardings.size()); ++i) {
    results[i] = Constrain(site.builder(), results[i], shardings[i]);
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu::stablehlo
