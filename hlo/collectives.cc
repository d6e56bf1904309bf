#include "hlo/collectives.h"

#include <utility>

#include "base/status_macros.h"
#include "hlo/collective_rules.h"
#include "hlo/module.h"
#include "hlo/require.h"

namespace xla_gpu {
namespace {

using enum Opcode;

enum class IdKind : uint8_t { kRank, kReplica, kPartition, kWholeReplica };

IdKind IdKindOf(const Instruction& collective) {
  const auto& attrs = collective.attrs<CollectiveAttrs>();
  if (attrs.use_global_device_ids) return IdKind::kRank;
  if (attrs.channel_id < 0) return IdKind::kReplica;
  const Opcode opcode = Synchronous(collective.opcode());
  return opcode == kAllToAll || opcode == kCollectiveBroadcast ||
                 opcode == kCollectivePermute
             ? IdKind::kPartition
             : IdKind::kWholeReplica;
}

absl::Status CheckIds(const Instruction& collective, IdKind kind,
                      int64_t count) {
  const auto& attrs = collective.attrs<CollectiveAttrs>();
  const char* noun = kind == IdKind::kRank        ? "device"
                     : kind == IdKind::kPartition ? "partition"
                                                  : "replica";
  constexpr char kRemedy[] =
      ". Set num_partitions and replica_count on the HloModule line to those "
      "that the program was made for.";
  for (const DeviceLists* lists :
       {&attrs.replica_groups, &attrs.source_target_pairs}) {
    for (const Dims& list : lists->lists) {
      for (const int64_t id : list) {
        REQUIRE(id < count, "it names ", noun, " ", id,
                ", but the module has only ", count, kRemedy);
      }
    }
  }
  int64_t named = 0;
  for (const Dims& group : attrs.replica_groups.lists) named += group.size();
  REQUIRE(named == 0 || named == count ||
              collective.opcode() == kCollectiveBroadcast,
          "replica_groups must name each ", noun, " once, but has ", named,
          " of ", count, kRemedy);
  return absl::OkStatus();
}

// Appends the groups of ranks that one group of `ids` stands for.
void AppendRanks(const Dims& ids, IdKind kind, const Module& module,
                 std::vector<Dims>& groups) {
  const int64_t partitions = module.partition_count();
  const bool are_replicas =
      kind == IdKind::kReplica || kind == IdKind::kWholeReplica;
  const int64_t copies = are_replicas            ? partitions
                         : kind == IdKind::kRank ? 1
                                                 : module.replica_count();
  for (int64_t other = 0; other < copies; ++other) {
    if (other == 0 || kind != IdKind::kWholeReplica) groups.emplace_back();
    for (const int64_t id : ids) {
      groups.back().push_back(are_replicas ? id * partitions + other
                                           : other * partitions + id);
    }
  }
}

absl::StatusOr<std::vector<Dims>> ResolveGroups(const Instruction& collective) {
  const Module& module = *collective.parent()->parent();
  REQUIRE(module.device_count() <= kMaxDevices, "the module is for ",
          module.device_count(), " devices, and the limit is ", kMaxDevices,
          ".");
  const IdKind kind = IdKindOf(collective);
  const int64_t count = kind == IdKind::kRank        ? module.device_count()
                        : kind == IdKind::kPartition ? module.partition_count()
                                                     : module.replica_count();
  RETURN_IF_ERROR(CheckIds(collective, kind, count));
  const std::vector<Dims>& written =
      collective.attrs<CollectiveAttrs>().replica_groups.lists;
  std::vector<Dims> groups;
  if (written.empty()) AppendRanks(AllDims(count), kind, module, groups);
  for (const Dims& ids : written) AppendRanks(ids, kind, module, groups);
  RETURN_IF_ERROR(CheckGroupSizes(collective, groups));
  return groups;
}

}  // namespace

bool IsCollective(Opcode opcode) {
  return opcode == kAllGather || opcode == kAllReduce || opcode == kAllToAll ||
         opcode == kCollectiveBroadcast || opcode == kCollectivePermute ||
         opcode == kReduceScatter;
}

bool IsDeviceId(Opcode opcode) {
  return opcode == kPartitionId || opcode == kReplicaId;
}

bool IsAsyncStart(Opcode opcode) { return Synchronous(opcode) != opcode; }

bool IsAsyncDone(Opcode opcode) {
  return opcode == kAllGatherDone || opcode == kAllReduceDone ||
         opcode == kAsyncDone || opcode == kCollectivePermuteDone ||
         opcode == kCopyDone;
}

Opcode Synchronous(Opcode opcode) {
  // clang-format off
  switch (opcode) {
    case kAllGatherStart: return kAllGather;
    case kAllReduceStart: return kAllReduce;
    case kAsyncStart: return kCall;
    case kCollectivePermuteStart: return kCollectivePermute;
    case kCopyStart: return kCopy;
    default: return opcode;
  }
  // clang-format on
}

std::optional<int64_t> AsyncResultIndex(Opcode opcode) {
  if (opcode == kAllReduceStart || opcode == kAllReduceDone) {
    return std::nullopt;
  }
  return opcode == kCopyStart || opcode == kCopyDone ? 0 : 1;
}

const Shape& SynchronousShape(const Instruction& x) {
  const std::optional<int64_t> index = AsyncResultIndex(x.opcode());
  return IsAsyncStart(x.opcode()) && index ? x.shape().elements()[*index]
                                           : x.shape();
}

bool IsTextOnlyCollective(const Instruction& x) {
  return IsCollective(Synchronous(x.opcode())) &&
         (!x.annotation("slice_sizes").empty() ||
          x.annotation("has_dynamic_root") == "true");
}

absl::StatusOr<std::vector<Dims>> RankGroups(const Instruction& collective) {
  absl::StatusOr<std::vector<Dims>> groups = ResolveGroups(collective);
  if (groups.ok()) return groups;
  return ErrorAt(
      collective,
      RuleError({"cannot run ", OpcodeName(collective.opcode()), " %",
                 collective.name(), ": ", groups.status().message()})
          .message());
}

CollectiveAttrs AmongRanks(std::vector<Dims> groups, Dims dimensions) {
  return {.replica_groups = {std::move(groups)},
          .use_global_device_ids = true,
          .dimensions = std::move(dimensions)};
}

}  // namespace xla_gpu
