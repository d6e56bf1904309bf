#include "passes/canonical/expand_operations.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/evaluator/support.h"
#include "hlo/patterns/transfers.h"
#include "passes/building.h"
#include "passes/canonical/expand_batch_norm.h"
#include "passes/inlining.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

Instruction* BroadcastScalarOperands(Instruction& op) {
  HloBuilder builder(op);
  std::vector<Instruction*> operands;
  bool changed = false;
  for (Instruction* operand : op.operands()) {
    if (operand->shape().rank() < op.shape().rank()) {
      operand = builder.Broadcast(operand, op.shape().dims(), {});
      changed = true;
    }
    operands.push_back(operand);
  }
  return changed ? builder.Add(op.opcode(), op.shape(), std::move(operands))
                 : nullptr;
}

// The exact answer is as good as any. Later passes know a sliced sort.
Instruction* ExpandApproxTopK(Instruction& call) {
  HloBuilder builder(call);
  const int64_t d = *ApproxTopKDimensionOf(call);
  const auto inputs = call.operands().first(call.operand_count() / 2);
  std::vector<Instruction*> results =
      StableSort(builder, {inputs.begin(), inputs.end()}, d, call.callee());
  const int64_t kept = call.shape().Leaves()[0].dim(d);
  for (Instruction*& result : results) {
    result = builder.SliceInDim(result, d, 0, kept);
  }
  return builder.FromLeaves(call.shape(), results);
}

absl::StatusOr<Instruction*> ExpandCustomCall(Instruction& call) {
  RETURN_IF_ERROR(CheckSupported(call));
  switch (BuiltinCallOf(call)) {
    case BuiltinCall::kApproxTopK:
      return ExpandApproxTopK(call);
    case BuiltinCall::kIdentity:
      return call.operand(0);
    case BuiltinCall::kTopK:
      return HloBuilder(call).Add(
          Opcode::kTopK, call.shape(), {call.operand(0)},
          TopKAttrs{.k = call.shape().elements()[0].dims().back()});
    default:
      return nullptr;
  }
}

absl::StatusOr<Instruction*> ExpandMap(Instruction& map) {
  if (!IsScalarFunction(*map.callee())) {
    return ErrorAt(
        map,
        absl::StrCat("cannot compile map %", map.name(), ": %",
                     map.callee()->name(),
                     " does more than element-wise work on scalars. Write the "
                     "map as operations on whole arrays, or as a loop."),
        absl::StatusCode::kUnimplemented);
  }
  HloBuilder builder(map);
  return ApplyToArrays(builder, *map.callee(), map.operands(),
                       map.shape().dims());
}

absl::StatusOr<Instruction*> Expand(Instruction& op) {
  switch (op.opcode()) {
    case Opcode::kAddDependency:
    case Opcode::kDomain:
      return op.operand(0);
    case Opcode::kCopy:
      return PlacementOf(op) ? nullptr : op.operand(0);
    case Opcode::kPartitionId:
    case Opcode::kReplicaId:
      return op.parent()->parent()->device_count() == 1
                 ? HloBuilder(op).Zeros(op.shape())
                 : nullptr;
    case Opcode::kImag:
      return IsComplex(op.operand(0)->shape().type())
                 ? nullptr
                 : HloBuilder(op).Zeros(op.shape());
    case Opcode::kReal:
      return IsComplex(op.operand(0)->shape().type()) ? nullptr : op.operand(0);
    case Opcode::kClamp:
    case Opcode::kSelect:
      return BroadcastScalarOperands(op);
    case Opcode::kGetDimensionSize:
      return HloBuilder(op).Constant(Literal::IntScalar(
          ElementType::kS32, op.operand(0)->shape().dim(op.dimensions()[0])));
    case Opcode::kBatchNormGrad:
    case Opcode::kBatchNormInference:
    case Opcode::kBatchNormTraining:
      return ExpandBatchNorm(op);
    case Opcode::kCustomCall:
      return ExpandCustomCall(op);
    case Opcode::kMap:
      return ExpandMap(op);
    default:
      return nullptr;
  }
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return TryRewriteInstructions(module, Expand);
}

}  // namespace

const Pass kExpandOperationsPass = {
    "expand-operations",
    "Spell out operations that have no kernel of their own", Run};

}  // namespace xla_gpu
