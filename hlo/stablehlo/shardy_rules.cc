// The rules for Shardy's operations. On one device they change nothing.

#include <span>
#include <string>
#include <utility>

#include "base/status_macros.h"
#include "hlo/require.h"
#include "hlo/stablehlo/rules.h"
#include "hlo/stablehlo/shardings.h"

namespace xla_gpu::stablehlo {
namespace {

using enum Opcode;

absl::StatusOr<Values> Identity(Site& site) { return site.operands(); }

absl::StatusOr<Values> Constraint(Site& site) {
  if (!IsSharded(site.translator())) return site.operands();
  const Attribute* given = site.Find("sharding");
  REQUIRE(given != nullptr && site.operands().size() == 1,
          "it needs an operand and a sharding.");
  ASSIGN_OR_RETURN(
      const OpenSharding sharding,
      ReadSharding(site.translator(), *given, site.operand()->shape()));
  return Values{Constrain(site.builder(), site.operand(), sharding)};
}

// Nothing uses the mark, so it needs a side effect to last until partitioning.
absl::StatusOr<Values> Group(Site& site) {
  if (!IsSharded(site.translator())) return Values();
  REQUIRE(site.operands().size() == 1, "it needs one operand.");
  const Sharding sharding = {.kind = Sharding::Kind::kUnknown,
                             .group = site.Integer("group_id")};
  ASSIGN_OR_RETURN(
      Instruction * mark,
      site.Add(kCustomCall, site.operand()->shape(), site.operands(),
               CustomCallAttrs{std::string(kConstraintTarget), true}));
  mark->SetAnnotation(kShardingAnnotation, sharding.ToString());
  return Values();
}

// The two sides of a manual computation's boundary.
struct Sides {
  ManualAxes outside;
  ManualAxes inside;
};

// `x` as a value of `shape` on the other side.
absl::StatusOr<Instruction*> Cross(Site& site, const Sides& sides,
                                   const Attribute& sharding, bool enters,
                                   Instruction* x, const Shape& shape) {
  ASSIGN_OR_RETURN(
      const OpenSharding outer,
      ReadSharding(site.translator(), sharding, shape, sides.outside));
  ASSIGN_OR_RETURN(
      const OpenSharding inner,
      ReadSharding(site.translator(), sharding, shape, sides.inside));
  x = Constrain(site.builder(), x, enters ? outer : inner);
  return AddMark(site.builder(),
                 enters ? kFullToShardTarget : kShardToFullTarget, x, shape,
                 enters ? inner : outer);
}

// `values` under the types of `declared`, on the other side.
absl::StatusOr<Values> CrossAll(Site& site, const Sides& sides, bool enters,
                                Values values,
                                std::span<const ValueId> declared) {
  REQUIRE(values.size() == declared.size(), "it has ", std::ssize(values),
          " values, but types for ", std::ssize(declared), ".");
  const bool is_manual = sides.inside != sides.outside;
  const std::span<const Attribute* const> shardings =
      is_manual ? site.Items(enters ? "in_shardings" : "out_shardings")
                : std::span<const Attribute* const>();
  REQUIRE(!is_manual || shardings.size() == values.size(), "it has ",
          std::ssize(values), " values, but shardings for ",
          std::ssize(shardings), ".");
  for (size_t i = 0; i < values.size(); ++i) {
    const Type& type = site.TypeOf(declared[i]);
    const Shape shape = type.problem.empty() ? type.shape : values[i]->shape();
    if (!shape.is_array()) continue;
    if (is_manual) {
      ASSIGN_OR_RETURN(values[i], Cross(site, sides, *shardings[i], enters,
                                        values[i], shape));
    } else {
      REQUIRE(shape == values[i]->shape(), "it turns ", values[i]->shape(),
              " into ", shape, ", which takes several devices. Give the ",
              "module the attribute mhlo.num_partitions.");
    }
  }
  return values;
}

absl::StatusOr<Values> PerDevice(Site& site) {
  ManualAxes& current = site.translator().manual_axes();
  Sides sides = {current, current};
  if (IsSharded(site.translator())) {
    for (const Attribute* axis : site.Items("manual_axes")) {
      sides.inside.insert(axis->text);
    }
  }
  const Region& region = site.operation().regions[0];
  ASSIGN_OR_RETURN(const Values arguments,
                   CrossAll(site, sides, /*enters=*/true, site.operands(),
                            region.arguments));
  current = sides.inside;
  ASSIGN_OR_RETURN(Values results,
                   site.translator().Inline(region, arguments, site.scope()));
  current = sides.outside;
  return CrossAll(site, sides, /*enters=*/false, std::move(results),
                  site.operation().results);
}

constexpr int kAny = Rule::kAny;

// Shardy's operations have MLIR's own types, and casts on either side.
constexpr Rule Shardy(std::string_view name,
                      decltype(Rule::translate) translate = Identity,
                      int regions = 0) {
  return {name, translate, kAny, kCopy, kAny, regions, /*takes_any_type=*/true};
}

constexpr Rule kRules[] = {
    Shardy("builtin.unrealized_conversion_cast"),
    Shardy("sdy.manual_computation", PerDevice, 1),
    Shardy("sdy.named_computation", PerDevice, 1),
    Shardy("sdy.all_gather"),
    Shardy("sdy.all_reduce"),
    Shardy("sdy.all_slice"),
    Shardy("sdy.all_to_all"),
    Shardy("sdy.collective_permute"),
    Shardy("sdy.data_flow_edge"),
    Shardy("sdy.propagation_barrier"),
    Shardy("sdy.reduce_scatter"),
    Shardy("sdy.replicated_to_unreduced"),
    Shardy("sdy.reshard", Constraint),
    Shardy("sdy.sharded_to_unreduced"),
    Shardy("sdy.sharding_constraint", Constraint),
    Shardy("sdy.sharding_group", Group),
    {"sdy.constant", nullptr, 0},
};

}  // namespace

std::span<const Rule> ShardyRules() { return kRules; }

}  // namespace xla_gpu::stablehlo
