#include "passes/collectives/canonicalize_collectives.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/math/array.h"
#include "passes/collectives/communicator_reductions.h"
#include "passes/collectives/rebuild.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

using enum Opcode;
using math::Array;

// The same for collectives that do the same.
CollectiveAttrs InRanks(const Instruction& op, std::vector<Dims> groups) {
  const auto& written = op.attrs<CollectiveAttrs>();
  if (op.opcode() != kCollectivePermute) {
    std::ranges::sort(groups);
    return AmongRanks(std::move(groups), written.dimensions);
  }
  CollectiveAttrs attrs = AmongRanks({});
  for (const Dims& group : groups) {
    for (const Dims& pair : written.source_target_pairs.lists) {
      attrs.source_target_pairs.lists.push_back(Pick(group, pair));
    }
  }
  std::ranges::sort(attrs.source_target_pairs.lists);
  return attrs;
}

// An all-to-all without dimensions, as one of the stacked operands.
Instruction* TradeOperands(Instruction& op, CollectiveAttrs attrs) {
  std::vector<Array> rows = math::OperandsOf(op);
  for (Array& row : rows) row = Reshape(row, Join({1}, row.dims()));
  const Array stack = Concatenate(rows, 0);
  attrs.dimensions = {0};
  const Array traded = stack.With(stack.builder().Add(
      kAllToAll, stack.shape(), {stack.instruction()}, std::move(attrs)));
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = Element(traded, 0, i);
  return HloBuilder(op).FromLeaves(op.shape(), InstructionsOf(rows));
}

Instruction* OneForEachArray(Instruction& op, const CollectiveAttrs& attrs) {
  HloBuilder builder(op);
  std::vector<Instruction*> results;
  for (const Shape& shape : op.shape().Leaves()) {
    results.push_back(builder.Add(op.opcode(), shape.WithType(shape.type()),
                                  {op.operand(results.size())}, attrs,
                                  {op.callees().begin(), op.callees().end()}));
  }
  return builder.FromLeaves(op.shape(), results);
}

// Null unless the result needs nothing from another device.
Instruction* WithoutPeers(Instruction& op) {
  const auto& attrs = op.attrs<CollectiveAttrs>();
  const bool permutes = op.opcode() == kCollectivePermute;
  const std::vector<Dims>& lists =
      permutes ? attrs.source_target_pairs.lists : attrs.replica_groups.lists;
  HloBuilder builder(op);
  if (op.shape().element_count() == 0 || lists.empty()) {
    return builder.Zeros(op.shape());
  }
  if (std::ssize(lists) < op.parent()->parent()->device_count() ||
      (permutes && std::ranges::any_of(lists, [](const Dims& pair) {
         return pair[0] != pair[1];
       }))) {
    return nullptr;
  }
  Instruction* x = op.operand(0);
  if (!op.callees().empty()) {
    x = builder.Convert(x, op.callee()->root()->shape().type());
  }
  return builder.Convert(x, op.shape().type());
}

// The pieces that devices trade must be contiguous.
Instruction* AlongMajorDimension(Instruction& op) {
  CollectiveAttrs attrs = op.attrs<CollectiveAttrs>();
  const int64_t d = std::exchange(attrs.dimensions[0], 0);
  const int64_t size = attrs.replica_groups.lists[0].size();
  const Array x = math::OperandsOf(op)[0];
  const int64_t pieces_in = op.opcode() == kAllGather ? 1 : size;
  const int64_t pieces_out = op.opcode() == kReduceScatter ? 1 : size;
  Dims piece = x.dims();
  piece[d] /= pieces_in;
  Dims split = piece;
  split.insert(split.begin() + d, pieces_in);
  const Dims to_front = Join({d}, OtherDims(split.size(), {d}));
  const Array pieces = Transpose(Reshape(x, split), to_front);
  const Array traded = x.With(x.builder().Add(
      op.opcode(), Shape(op.shape().type(), Join({pieces_out}, piece)),
      {pieces.instruction()}, std::move(attrs),
      {op.callees().begin(), op.callees().end()}));
  return Reshape(Transpose(traded, InversePermutation(to_front)),
                 op.shape().dims())
      .instruction();
}

absl::StatusOr<Instruction*> Canonicalize(Instruction& op,
                                          PassContext& context) {
  const Module& module = *op.parent()->parent();
  if ((op.opcode() == kPartitionId && module.partition_count() == 1) ||
      (op.opcode() == kReplicaId && module.replica_count() == 1)) {
    return HloBuilder(op).Constant(Literal(op.shape()));
  }
  if (!IsCollective(op.opcode()) || IsTextOnlyCollective(op)) return nullptr;
  ASSIGN_OR_RETURN(std::vector<Dims> groups, RankGroups(op));
  const CollectiveAttrs attrs = InRanks(op, std::move(groups));
  if (op.opcode() == kAllToAll && attrs.dimensions.empty()) {
    return TradeOperands(op, attrs);
  }
  if (op.shape().is_tuple() || attrs != op.attrs<CollectiveAttrs>()) {
    return OneForEachArray(op, attrs);
  }
  if (Instruction* local = WithoutPeers(op)) return local;
  if (!attrs.dimensions.empty() && attrs.dimensions[0] != 0) {
    return AlongMajorDimension(op);
  }
  if (!op.callees().empty()) return ToCommunicatorReduction(op, context);
  return IsComplex(op.shape().type()) ? RebuildOnParts(op) : nullptr;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  return TryRewriteInstructions(
      module, [&](Instruction& op) { return Canonicalize(op, context); });
}

}  // namespace

const Pass kCanonicalizeCollectivesPass = {
    "canonicalize-collectives",
    "Leave only the collectives that a communicator runs", Run};

}  // namespace xla_gpu
