// The rules for collectives and transfers. On one device the collectives change
// nothing. Transfers become instructions that only parse and print, so that
// compiling them names their line.

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/operation_rules.h"
#include "hlo/sharding/all_to_all.h"
#include "hlo/stablehlo/rules.h"
#include "hlo/text/expansion.h"

namespace xla_gpu::stablehlo {
namespace {

using enum Opcode;

// Whether the module is for one device, and the attribute names no other.
absl::StatusOr<bool> IsAlone(Site& site, std::string_view name) {
  if (site.translator().module().device_count() > 1) return false;
  const Attribute* matrix = site.Find(name);
  if (matrix == nullptr || matrix->kind != Attribute::Kind::kTensor)
    return true;
  ASSIGN_OR_RETURN(const DeviceLists devices, site.Devices(name));
  return std::ranges::all_of(std::views::join(devices.lists),
                             [](int64_t id) { return id <= 0; });
}

absl::StatusOr<CollectiveAttrs> ReadCollective(Site& site) {
  CollectiveAttrs attrs = {.use_global_device_ids =
                               site.Flag("use_global_device_ids")};
  // Text has a record where bytecode has the number. Zero means none.
  const int64_t channel = site.Integer("channel_id", site.Integer("handle", 0));
  if (channel > 0) attrs.channel_id = channel;
  if (site.opcode() == kCollectivePermute) {
    ASSIGN_OR_RETURN(attrs.source_target_pairs,
                     site.Devices("source_target_pairs"));
    return attrs;
  }
  ASSIGN_OR_RETURN(attrs.replica_groups, site.Devices("replica_groups"));
  if (site.opcode() == kAllGather) {
    attrs.dimensions = {site.Integer("all_gather_dim")};
  } else if (site.opcode() == kReduceScatter) {
    attrs.dimensions = {site.Integer("scatter_dimension")};
  }
  return attrs;
}

absl::StatusOr<Values> AllToAll(Site& site, const CollectiveAttrs& attrs) {
  const int64_t split = site.Integer("split_dimension");
  const int64_t join = site.Integer("concat_dimension");
  const int64_t count = site.Integer("split_count");
  const std::vector<Dims>& groups = attrs.replica_groups.lists;
  REQUIRE(count > 0 && count <= kMaxDevices &&
              (groups.empty() || std::ssize(groups[0]) == count),
          "split_count must be the size of a group, but is ", count, ".");
  HloBuilder builder = site.builder();
  Values results = site.operands();
  for (Instruction*& x : results) {
    const int64_t rank = x->shape().rank();
    RETURN_IF_ERROR(CheckDimensionList("split_dimension", {split}, rank));
    RETURN_IF_ERROR(CheckDimensionList("concat_dimension", {join}, rank));
    REQUIRE(x->shape().dim(split) % count == 0 &&
                x->shape().dim(join) <= Shape::kMaxBytes / count,
            "dimension ", split, " of ", x->shape(), " does not split into ",
            count, " pieces.");
    // Each gets its own copy of the groups.
    RETURN_IF_ERROR(site.translator().CountDeviceLists(BytesOfLists(groups)));
    x = TradePieces(builder, x, split, join, count, attrs);
  }
  return results;
}

absl::StatusOr<Values> AmongDevices(Site& site) {
  std::vector<Computation*> callees;
  for (const Region& region : site.operation().regions) {
    ASSIGN_OR_RETURN(callees.emplace_back(),
                     site.translator().ComputationOf(region, "combiner"));
  }
  if (site.opcode() == kCollectiveReduce) {
    return site.Finish({}, std::move(callees));
  }
  if (site.opcode() == kAllReduce && callees.empty()) {
    callees = {site.builder().BinaryComputation(kAdd, site.shape().type())};
  }
  REQUIRE(!site.Flag("has_dynamic_root"),
          "a root that is an operand is not supported. Put the root first in "
          "each group.");
  ASSIGN_OR_RETURN(CollectiveAttrs attrs, ReadCollective(site));
  if (site.opcode() == kAllToAll) return AllToAll(site, attrs);
  return site.Finish(std::move(attrs), std::move(callees));
}

absl::StatusOr<Values> Collective(Site& site) {
  ASSIGN_OR_RETURN(const bool is_alone, IsAlone(site, "replica_groups"));
  if (!is_alone) return AmongDevices(site);
  // A further operand picks the root, and a reduction may widen its type.
  Values results = site.operands();
  results.resize(std::min<size_t>(results.size(), site.result_count()));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = site.builder().Convert(
        results[i], site.TypeOf(site.operation().results[i]).shape.type());
  }
  return results;
}

absl::StatusOr<Values> CollectivePermute(Site& site) {
  ASSIGN_OR_RETURN(const bool is_alone, IsAlone(site, "source_target_pairs"));
  if (!is_alone) return AmongDevices(site);
  if (!site.Integers("source_target_pairs").empty()) return site.operands();
  // A device that nobody sends to gets zeros.
  return Values{site.builder().Zeros(site.shape())};
}

// The operands are arrays, and then a token.
absl::StatusOr<Values> Send(Site& site) {
  REQUIRE(!site.operands().empty(), "it needs a token.");
  Values data = site.operands();
  data.pop_back();
  return site.Finish(site.opcode(), {Pack(site.builder(), std::move(data)),
                                     site.operands().back()});
}

// The operation in the region runs at once, and its future is its result.
absl::StatusOr<Values> AsyncStart(Site& site) {
  ASSIGN_OR_RETURN(Values results,
                   site.translator().Inline(site.operation().regions[0],
                                            site.operands(), site.scope()));
  return Values{Pack(site.builder(), std::move(results))};
}

absl::StatusOr<Values> AsyncDone(Site& site) {
  return Unpack(site.builder(), site.operand(), site.result_count());
}

constexpr int kAny = Rule::kAny;

constexpr Rule kRules[] = {
    {"stablehlo.all_gather", Collective, kAny, kAllGather, kAny},
    {"stablehlo.all_reduce", Collective, kAny, kAllReduce, kAny, 1},
    {"stablehlo.all_to_all", Collective, kAny, kAllToAll, kAny},
    {"stablehlo.async_done", AsyncDone, 1, kAsyncDone, kAny},
    {"stablehlo.async_start", AsyncStart, kAny, kAsyncStart, 1, 1,
     /*takes_any_type=*/true},
    {"stablehlo.collective_broadcast", Collective, kAny, kCollectiveBroadcast,
     kAny},
    {"stablehlo.collective_permute", CollectivePermute, 1, kCollectivePermute},
    {"stablehlo.collective_reduce", Collective, kAny, kCollectiveReduce, kAny,
     1},
    {"stablehlo.cross-replica-sum", Collective, 1, kAllReduce},
    {"stablehlo.infeed", TranslateDirectly, 1, kInfeed, kAny},
    {"stablehlo.outfeed", Send, kAny, kOutfeed},
    {"stablehlo.partition_id", TranslateDirectly, 0, kPartitionId},
    {"stablehlo.recv", TranslateDirectly, 1, kRecv, kAny},
    {"stablehlo.reduce_scatter", Collective, 1, kReduceScatter, 1, 1},
    {"stablehlo.replica_id", TranslateDirectly, 0, kReplicaId},
    {"stablehlo.send", Send, kAny, kSend},
};

}  // namespace

std::span<const Rule> DeviceRules() { return kRules; }

}  // namespace xla_gpu::stablehlo
