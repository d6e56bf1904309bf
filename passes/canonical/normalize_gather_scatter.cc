#include "passes/canonical/normalize_gather_scatter.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

bool CanCount(ElementType type, int64_t size) {
  const int bits = BitWidth(type) - (IsSignedInteger(type) ? 1 : 0);
  return bits >= 63 || size <= int64_t{1} << bits;
}

// `indices` with its own position along each of `batching_dims` put at the
// front of every index vector.
Instruction* PrependPositions(HloBuilder& builder, Instruction* indices,
                              int64_t vector_dim, const Dims& batching_dims) {
  Dims dims = indices->shape().dims();
  if (vector_dim == std::ssize(dims)) {
    dims.push_back(1);
    indices = builder.Reshape(indices, dims);
  }
  const int64_t largest = std::ranges::max(Pick(dims, batching_dims));
  ElementType type = indices->shape().type();
  if (!CanCount(type, largest)) {
    type = CanCount(ElementType::kS32, largest) ? ElementType::kS32
                                                : ElementType::kS64;
  }
  dims[vector_dim] = 1;
  std::vector<Instruction*> parts;
  for (int64_t d : batching_dims) {
    parts.push_back(builder.Iota(Shape(type, dims), d));
  }
  parts.push_back(builder.Convert(indices, type));
  return builder.Concatenate(std::move(parts), vector_dim);
}

// Makes `batching` dimensions of the operand ones that are indexed and dropped.
void MoveBatchingDims(Dims& batching, Dims& indexed, Dims& dropped) {
  indexed = Join(batching, indexed);
  dropped = Join(batching, dropped);
  std::ranges::sort(dropped);
  batching.clear();
}

Instruction* NormalizeGather(Instruction& gather) {
  if (gather.attrs<GatherAttrs>().operand_batching_dims.empty()) return nullptr;
  GatherAttrs attrs = gather.attrs<GatherAttrs>();
  HloBuilder builder(gather);
  Instruction* indices =
      PrependPositions(builder, gather.operand(1), attrs.index_vector_dim,
                       std::exchange(attrs.start_indices_batching_dims, {}));
  MoveBatchingDims(attrs.operand_batching_dims, attrs.start_index_map,
                   attrs.collapsed_slice_dims);
  attrs.indices_are_sorted = false;
  return builder.Add(Opcode::kGather, gather.shape(),
                     {gather.operand(0), indices}, std::move(attrs));
}

Instruction* NormalizeScatter(Instruction& scatter) {
  if (scatter.attrs<ScatterAttrs>().input_batching_dims.empty()) return nullptr;
  ScatterAttrs attrs = scatter.attrs<ScatterAttrs>();
  HloBuilder builder(scatter);
  std::vector<Instruction*> operands(scatter.operands().begin(),
                                     scatter.operands().end());
  Instruction*& indices = operands[operands.size() / 2];
  indices =
      PrependPositions(builder, indices, attrs.index_vector_dim,
                       std::exchange(attrs.scatter_indices_batching_dims, {}));
  MoveBatchingDims(attrs.input_batching_dims,
                   attrs.scatter_dims_to_operand_dims,
                   attrs.inserted_window_dims);
  attrs.indices_are_sorted = false;
  return builder.Add(Opcode::kScatter, scatter.shape(), std::move(operands),
                     std::move(attrs), {scatter.callee()});
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return RewriteInstructions(module, [](Instruction& op) -> Instruction* {
    if (op.opcode() == Opcode::kGather) return NormalizeGather(op);
    if (op.opcode() == Opcode::kScatter) return NormalizeScatter(op);
    return nullptr;
  });
}

}  // namespace

const Pass kNormalizeGatherScatterPass = {
    "normalize-gather-scatter",
    "Turn the batching dimensions of gathers and scatters into indices", Run};

}  // namespace xla_gpu
