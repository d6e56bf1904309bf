#include "passes/cleanup/simplify.h"

#include <algorithm>
#include <vector>

#include "passes/building.h"
#include "passes/cleanup/simplify_rules.h"
#include "passes/inlining.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

Instruction* SimplifyConstant(Instruction& x) {
  const Shape& shape = x.shape();
  HloBuilder builder(x);
  if (shape.is_tuple()) return ConstantsOf(builder, x.literal());
  if (!shape.is_array() || shape.rank() == 0 || shape.element_count() == 0 ||
      !IsComputable(shape.type())) {
    return nullptr;
  }
  const Literal& value = x.attrs<ConstantAttrs>().value;
  if (!value.IsSplat()) return nullptr;
  Literal scalar(Shape::Scalar(shape.type()));
  scalar.SetBits(0, value.GetBits(0));
  return builder.Splat(scalar, shape.dims());
}

Instruction* SimplifyConditional(Instruction& x) {
  const Literal* selector = SplatValue(*x.operand(0));
  if (selector == nullptr) return nullptr;
  const int64_t last = std::ssize(x.callees()) - 1;
  int64_t branch = selector->GetInt(0);
  if (selector->shape().type() == ElementType::kPred) branch = branch == 0;
  if (branch < 0 || branch > last) branch = last;
  return InlineComputation(*x.callee(branch),
                           x.operands().subspan(1 + branch, 1), *x.parent());
}

// With one element for each result, it only combines that with the init.
Instruction* SimplifyReduce(Instruction& x) {
  const Dims& input = x.operand(0)->shape().dims();
  if (std::ranges::any_of(x.dimensions(),
                          [&](int64_t d) { return input[d] != 1; }) ||
      !IsScalarFunction(*x.callee())) {
    return nullptr;
  }
  HloBuilder builder(x);
  const Dims dims = Pick(input, OtherDims(input.size(), x.dimensions()));
  const int64_t n = x.operand_count() / 2;
  std::vector<Instruction*> arguments(2 * n);
  for (int64_t i = 0; i < n; ++i) {
    arguments[i] = builder.Broadcast(x.operand(n + i), dims, {});
    arguments[n + i] = builder.Reshape(x.operand(i), dims);
  }
  Instruction* result = ApplyToArrays(builder, *x.callee(), arguments, dims);
  return builder.FromLeaves(x.shape(), builder.Leaves(result));
}

Instruction* Simplify(Instruction& x) {
  if (Instruction* replacement = SimplifyEmptyArrays(x)) return replacement;
  switch (x.opcode()) {
    case Opcode::kGetTupleElement:
      return LookThroughTuple(x);
    case Opcode::kConditional:
      return SimplifyConditional(x);
    case Opcode::kConstant:
      return SimplifyConstant(x);
    case Opcode::kReduce:
      return SimplifyReduce(x);
    default:
      return IsElementwise(x.opcode()) || x.opcode() == Opcode::kBitcastConvert
                 ? SimplifyElementwise(x)
                 : SimplifyDataMovement(x);
  }
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  if (!RewriteInstructions(module, Simplify)) return false;
  // An inlined branch would still count as a caller of the loops within it.
  module.RemoveUnreachableComputations();
  return true;
}

}  // namespace

const Pass kSimplifyPass = {
    "simplify", "Apply exact algebraic and structural identities", Run};

}  // namespace xla_gpu
