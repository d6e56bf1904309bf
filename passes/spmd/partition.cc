#include "passes/spmd/partition.h"

#include <string_view>
#include <unordered_set>
#include <variant>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/sharding/marks.h"
#include "passes/canonical/expand_rng.h"
#include "passes/cleanup/dce.h"
#include "passes/cleanup/inline_calls.h"
#include "passes/pipeline.h"
#include "passes/rewrite.h"
#include "passes/spmd/entry.h"
#include "passes/spmd/propagation.h"

namespace xla_gpu {
namespace spmd {
namespace {

// What shows whether a module is over whole arrays.
struct Signs {
  explicit Signs(const Module& module) {
    for (const Computation* computation : module.Computations()) {
      for (const Instruction* x : computation->instructions()) Note(*x);
    }
    is_scheduled = module.annotation("is_scheduled") == "true";
  }

  void Note(const Instruction& x) {
    const std::string_view sharding = x.annotation(kShardingAnnotation);
    has_sharding |= !sharding.empty();
    has_manual |= absl::StrContains(sharding, "manual") ||
                  IsCallOf(kFullToShardTarget, x) ||
                  IsCallOf(kShardToFullTarget, x);
    const auto* collective = std::get_if<CollectiveAttrs>(&x.attributes());
    tells_partitions_apart |=
        x.opcode() == Opcode::kPartitionId ||
        (collective != nullptr &&
         (collective->channel_id >= 0 || collective->use_global_device_ids));
  }

  bool has_sharding = false;
  bool has_manual = false;
  bool tells_partitions_apart = false;
  bool is_scheduled = false;
};

// JAX marks even the scalars in a combiner, which would hide what it does.
void DropConstraintsInCombiners(Module& module) {
  std::unordered_set<const Computation*> routines;
  for (const Routine& routine : RoutinesOf(module)) {
    routines.insert(routine.computation);
  }
  RewriteInstructions(module, [&](Instruction& x) {
    return IsCallOf(kConstraintTarget, x) && !routines.contains(x.parent()) &&
                   x.operand_count() == 1 && x.operand(0)->shape() == x.shape()
               ? x.operand(0)
               : nullptr;
  });
}

absl::Status Partition(Module& module, PassContext& context) {
  // Random bits are then arithmetic on an iota, which divides like any other.
  const Pass before[] = {kInlineCallsPass, kExpandRngPass};
  RETURN_IF_ERROR(RunPasses(before, module, context));
  DropConstraintsInCombiners(module);

  ASSIGN_OR_RETURN(const GivenShardings given, GivenShardings::Read(module));
  ASSIGN_OR_RETURN(ValueGraph graph, BuildValueGraph(module, given, context));
  Propagate(given.mesh(), graph);
  PartitionEntry({given, graph, context}, module);
  return kDcePass.run(module, context).status();
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (module.partition_count() == 1 || HasEntryShardings(module)) return false;
  if (module.device_count() > kMaxDevices) {
    return ErrorAt(*module.entry()->root(),
                   absl::StrCat("the module is for ", module.device_count(),
                                " devices, and the limit is ", kMaxDevices,
                                ". Lower num_partitions or replica_count."));
  }
  const Signs signs(module);
  const bool is_over_whole_arrays =
      signs.has_manual || (signs.has_sharding && !signs.tells_partitions_apart);
  if (is_over_whole_arrays && !signs.is_scheduled) {
    RETURN_IF_ERROR(Partition(module, context));
  } else {
    RETURN_IF_ERROR(RecordEntryShardings(signs.tells_partitions_apart
                                             ? Sharding::Kind::kManual
                                             : Sharding::Kind::kReplicated,
                                         module));
  }
  return true;
}

}  // namespace
}  // namespace spmd

const Pass kPartitionPass = {
    "partition", "Turn a program over sharded arrays into one device's share",
    spmd::Run};

}  // namespace xla_gpu
