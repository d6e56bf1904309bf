#include "passes/types/split_complex_combiners.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hlo/math/array.h"
#include "hlo/patterns/heroes.h"
#include "passes/inlining.h"
#include "passes/rewrite.h"
#include "passes/types/retype.h"

namespace xla_gpu {
namespace {

using enum Opcode;
using math::Array;

// The arrays, with each complex one replaced by its two parts.
std::vector<Instruction*> Parts(const HloBuilder& builder,
                                std::span<Instruction* const> arrays) {
  std::vector<Instruction*> parts;
  for (Instruction* instruction : arrays) {
    const Array x(builder, instruction);
    parts.push_back(Real(x).instruction());
    if (IsComplex(x.type())) parts.push_back(Imag(x).instruction());
  }
  return parts;
}

// The callee of `op` as a function of parts. Each operand of a sort has two
// neighbouring parameters.
Computation* OnParts(const Instruction& op) {
  const Computation& callee = *op.callee();
  Computation* result =
      callee.parent()->AddComputation(callee.name() + ".parts");
  HloBuilder builder(*result, op.location());
  const size_t neighbours = op.opcode() == kSort ? 2 : 1;
  std::vector<Instruction*> arguments;
  while (arguments.size() < callee.parameters().size()) {
    const size_t first = arguments.size();
    const ElementType type = callee.parameter(first)->shape().type();
    const Shape part = Shape::Scalar(PartType(type));
    for (size_t i = 0; i < neighbours; ++i) {
      arguments.push_back(builder.Parameter(part));
    }
    for (size_t i = first; IsComplex(type) && i < arguments.size(); ++i) {
      arguments[i] = builder.Add(kComplex, Shape::Scalar(type),
                                 {arguments[i], builder.Parameter(part)});
    }
  }
  const std::vector<Instruction*> results = Parts(
      builder, builder.Leaves(InlineComputation(callee, arguments, *result)));
  result->set_root(results.size() == 1 ? results[0] : builder.Tuple(results));
  return result;
}

Instruction* WithAllParts(const Instruction& op) {
  HloBuilder builder(op);
  const std::vector<Shape> shapes = op.shape().Leaves();
  std::vector<ElementType> types;
  for (const Shape& shape : shapes) {
    types.insert(types.end(), IsComplex(shape.type()) ? 2 : 1,
                 PartType(shape.type()));
  }
  const std::vector<Instruction*> parts = builder.Leaves(
      Retyped(op, types, Parts(builder, op.operands()), {OnParts(op)}));
  std::vector<Instruction*> results;
  auto next = parts.begin();
  for (const Shape& shape : shapes) {
    results.push_back(*next++);
    if (!IsComplex(shape.type())) continue;
    results.back() = builder.Add(kComplex, shape, {results.back(), *next++});
  }
  return builder.FromLeaves(op.shape(), results);
}

bool KeepsPartsApart(const Computation& combiner) {
  return std::ranges::all_of(combiner.instructions(), [](const Instruction* x) {
    return x->opcode() == kParameter || x->opcode() == kAdd ||
           x->opcode() == kSubtract;
  });
}

// For a combiner that keeps the parts apart.
Computation* OnOnePart(const Instruction& op) {
  const ElementType type = PartType(op.shape().type());
  Computation* combiner = op.parent()->parent()->CloneComputation(*op.callee());
  for (Instruction* x : combiner->instructions()) {
    x->set_shape(Shape::Scalar(type));
  }
  return combiner;
}

// Kernels may repeat the initial value of a combiner that they do not know as a
// product, so it has to be 1.
Instruction* HoistInitialFactor(const Instruction& op) {
  if (op.opcode() == kScatter || PlainCombiner(*op.callee()) != kMultiply) {
    return nullptr;
  }
  HloBuilder builder(op);
  const Literal one = Literal::FloatScalar(op.shape().type(), 1);
  Instruction* init = op.operand(1);
  if (init->opcode() == kConstant && init->literal() == one) return nullptr;
  const Array product(builder, op.parent()->AddClone(
                                   op, {op.operand(0), builder.Constant(one)}));
  return (product.With(init) * product).instruction();
}

// Of two elements and their positions, keeps the pair that `select` prefers. A
// negative position marks the initial value.
Computation* ChooserFor(const Instruction& op) {
  const Computation& select = *op.callee(0);
  Computation* chooser = select.parent()->AddComputation("choose");
  HloBuilder builder(*chooser, op.location());
  const auto parameter = [&](ElementType type) {
    return Array(builder, builder.Parameter(Shape::Scalar(type)));
  };
  const Array x = parameter(op.shape().type());
  const Array i = parameter(ElementType::kS64);
  const Array y = parameter(op.shape().type());
  const Array j = parameter(ElementType::kS64);
  const Array prefers_first =
      x.With(InlineComputation(select, math::InstructionsOf({x, y}), *chooser));
  const Array keeps = (j < 0) | ((i >= 0) & prefers_first);
  chooser->set_root(builder.Tuple(
      math::InstructionsOf({Select(keeps, x, y), Select(keeps, i, j)})));
  return chooser;
}

Instruction* ExpandSelectAndScatter(const Instruction& op) {
  HloBuilder builder(op);
  const Shape& source = op.operand(1)->shape();
  const Shape flat(op.shape().type(), {op.shape().element_count()});
  Instruction* init = op.operand(2);
  Instruction* positions = builder.Reshape(
      builder.Iota(flat.WithType(ElementType::kS64), 0), op.shape().dims());
  Instruction* chosen = builder.Add(
      kReduceWindow, Shape::Tuple({source, source.WithType(ElementType::kS64)}),
      {op.operand(0), positions, init,
       builder.Constant(Literal::IntScalar(ElementType::kS64, -1))},
      op.attributes(), {ChooserFor(op)});
  Instruction* start = builder.Broadcast(init, flat.dims(), {});
  return builder.Reshape(
      builder.Add(kScatter, flat,
                  {start, builder.GetTupleElement(chosen, 1), op.operand(1)},
                  ScatterAttrs{.inserted_window_dims = {0},
                               .scatter_dims_to_operand_dims = {0},
                               .index_vector_dim = source.rank()},
                  {op.callee(1)}),
      op.shape().dims());
}

Instruction* Split(Instruction& op) {
  if (op.callees().empty() || IsPlumbing(op.opcode()) || op.opcode() == kMap ||
      !Holds(op.shape(), IsComplex)) {
    return nullptr;
  }
  if (op.opcode() == kSelectAndScatter) return ExpandSelectAndScatter(op);
  if (op.opcode() == kSort || op.shape().is_tuple()) return WithAllParts(op);
  if (KeepsPartsApart(*op.callee())) return OnEachPart(op, {OnOnePart(op)});
  Instruction* hoisted = HoistInitialFactor(op);
  return hoisted != nullptr ? hoisted : WithAllParts(op);
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  if (!RewriteInstructions(module, Split)) return false;
  module.RemoveUnreachableComputations();
  return true;
}

}  // namespace

const Pass kSplitComplexCombinersPass = {
    "split-complex-combiners",
    "Reduce, scatter and sort the parts of complex arrays", Run};

}  // namespace xla_gpu
