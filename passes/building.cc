#include "passes/building.h"

#include <utility>

namespace xla_gpu {

Instruction* ConstantsOf(HloBuilder& builder, const Literal& value) {
  std::vector<Instruction*> leaves;
  for (const Literal& leaf : value.Leaves()) {
    leaves.push_back(builder.Constant(leaf));
  }
  return builder.FromLeaves(value.shape(), leaves);
}

Computation* AddComparator(const Instruction& origin, std::string_view name,
                           std::span<Instruction* const> operands) {
  Computation* comparator = origin.parent()->parent()->AddComputation(name);
  HloBuilder builder(*comparator, origin.location());
  for (const Instruction* operand : operands) {
    const Shape element = Shape::Scalar(operand->shape().type());
    builder.Parameter(element);
    builder.Parameter(element);
  }
  return comparator;
}

std::vector<Instruction*> StableSort(HloBuilder& builder,
                                     std::vector<Instruction*> operands,
                                     int64_t dimension,
                                     Computation* comparator) {
  std::vector<Shape> shapes;
  shapes.reserve(operands.size());
  for (const Instruction* x : operands) {
    shapes.emplace_back(x->shape().type(), x->shape().dims());
  }
  return builder.Leaves(builder.Add(
      Opcode::kSort, shapes.size() == 1 ? shapes[0] : Shape::Tuple(shapes),
      std::move(operands),
      SortAttrs{.dimensions = {dimension}, .is_stable = true}, {comparator}));
}

}  // namespace xla_gpu
