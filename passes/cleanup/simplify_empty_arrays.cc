#include <algorithm>
#include <utility>
#include <vector>

#include "passes/building.h"
#include "passes/cleanup/simplify_rules.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

bool IsEmpty(const Shape& shape) {
  return shape.is_array() && shape.element_count() == 0;
}

// Whether it makes arrays itself, rather than handing on those of others.
bool ComputesArrays(const Instruction& x) {
  switch (x.opcode()) {
    case Opcode::kAsyncStart:
    case Opcode::kCall:
    case Opcode::kConditional:
    case Opcode::kConstant:
    case Opcode::kCustomCall:
    case Opcode::kFusion:
    case Opcode::kGetTupleElement:
    case Opcode::kParameter:
    case Opcode::kTuple:
    case Opcode::kWhile:
      return false;
    case Opcode::kOptBarrier:
      return x.shape().is_array();
    default:
      return IsExecutable(x.opcode());
  }
}

bool HasEmptyResult(const Instruction& x) {
  if (!x.shape().is_tuple()) return IsEmpty(x.shape());
  return !x.shape().elements().empty() &&
         std::ranges::all_of(x.shape().elements(), IsEmpty);
}

// The result of `x` with array i filled with `scalars[i]`.
Instruction* FilledWith(Instruction& x, std::span<Instruction* const> scalars) {
  HloBuilder builder(x);
  std::vector<Instruction*> leaves;
  for (const Shape& leaf : x.shape().Leaves()) {
    leaves.push_back(
        builder.Broadcast(scalars[leaves.size()], leaf.dims(), {}));
  }
  return builder.FromLeaves(x.shape(), leaves);
}

// Index vectors with no components say that every window starts at the origin.
// The functions below say the same with one component, always zero, which
// indexes a new first dimension of size 1.

Instruction* ZeroIndices(HloBuilder& builder, const Instruction& indices,
                         int64_t vector_dim) {
  Dims dims = indices.shape().dims();
  dims[vector_dim] = 1;
  return builder.Splat(Literal::IntScalar(ElementType::kS32, 0), dims);
}

Instruction* WithFirstDim(HloBuilder& builder, Instruction* x) {
  return builder.Reshape(x, Join({1}, x->shape().dims()));
}

Dims Shifted(Dims dims) {
  for (int64_t& d : dims) ++d;
  return dims;
}

Instruction* GatherFromOrigin(Instruction& x) {
  HloBuilder builder(x);
  GatherAttrs attrs = x.attrs<GatherAttrs>();
  attrs.start_index_map = {0};
  attrs.collapsed_slice_dims = Join({0}, Shifted(attrs.collapsed_slice_dims));
  attrs.operand_batching_dims = Shifted(attrs.operand_batching_dims);
  attrs.slice_sizes = Join({1}, attrs.slice_sizes);
  return builder.Add(
      Opcode::kGather, x.shape(),
      {WithFirstDim(builder, x.operand(0)),
       ZeroIndices(builder, *x.operand(1), attrs.index_vector_dim)},
      attrs);
}

Instruction* ScatterToOrigin(Instruction& x) {
  HloBuilder builder(x);
  ScatterAttrs attrs = x.attrs<ScatterAttrs>();
  attrs.scatter_dims_to_operand_dims = {0};
  attrs.inserted_window_dims = Join({0}, Shifted(attrs.inserted_window_dims));
  attrs.input_batching_dims = Shifted(attrs.input_batching_dims);
  const int64_t n = x.operand_count() / 2;
  std::vector<Instruction*> operands(x.operands().begin(), x.operands().end());
  std::vector<Shape> shapes;
  for (int64_t i = 0; i < n; ++i) {
    operands[i] = WithFirstDim(builder, operands[i]);
    shapes.push_back(operands[i]->shape());
  }
  operands[n] = ZeroIndices(builder, *operands[n], attrs.index_vector_dim);
  std::vector<Instruction*> results = builder.Leaves(
      builder.Add(Opcode::kScatter, n == 1 ? shapes[0] : Shape::Tuple(shapes),
                  std::move(operands), attrs, {x.callee()}));
  for (Instruction*& result : results) {
    result = builder.Reshape(result, x.operand(0)->shape().dims());
  }
  return builder.FromLeaves(x.shape(), results);
}

// `x` has elements, though one of its operands has none.
Instruction* DropEmptyOperands(Instruction& x) {
  HloBuilder builder(x);
  const std::span<Instruction* const> operands = x.operands();
  switch (x.opcode()) {
    case Opcode::kConcatenate: {
      std::vector<Instruction*> parts;
      for (Instruction* part : operands) {
        if (!IsEmpty(part->shape())) parts.push_back(part);
      }
      return builder.Concatenate(std::move(parts), x.dimensions()[0]);
    }
    case Opcode::kConvolution:
    case Opcode::kDot:
      return builder.Zeros(x.shape());
    case Opcode::kDynamicUpdateSlice:
      return operands[0];
    case Opcode::kGather:
      return GatherFromOrigin(x);
    case Opcode::kPad:
    case Opcode::kSelectAndScatter:
      return FilledWith(x, operands.last(1));
    case Opcode::kReduce:
    case Opcode::kReduceWindow:
      return FilledWith(x, operands.last(operands.size() / 2));
    case Opcode::kScatter:
      if (!IsEmpty(operands.back()->shape())) return ScatterToOrigin(x);
      return builder.FromLeaves(x.shape(), operands.first(operands.size() / 2));
    default:
      return nullptr;
  }
}

}  // namespace

Instruction* SimplifyEmptyArrays(Instruction& x) {
  if (!ComputesArrays(x)) return nullptr;
  if (HasEmptyResult(x)) {
    HloBuilder builder(x);
    return ConstantsOf(builder, Literal(x.shape()));
  }
  const bool reads_empty_array = std::ranges::any_of(
      x.operands(), [](const Instruction* y) { return IsEmpty(y->shape()); });
  return reads_empty_array ? DropEmptyOperands(x) : nullptr;
}

}  // namespace xla_gpu
