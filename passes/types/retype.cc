#include "passes/types/retype.h"

#include <algorithm>
#include <string>
#include <utility>

#include "hlo/math/array.h"
#include "hlo/patterns/contraction.h"

namespace xla_gpu {

bool IsNarrow(ElementType type) {
  return !IsComputable(type) && !IsComplex(type);
}

bool Holds(const Shape& shape, TypeTest test) {
  if (shape.is_array()) return test(shape.type());
  return std::ranges::any_of(shape.elements(), [&](const Shape& element) {
    return Holds(element, test);
  });
}

bool Touches(const Instruction& instruction, TypeTest test) {
  return Holds(instruction.shape(), test) ||
         std::ranges::any_of(instruction.operands(), [&](const Instruction* x) {
           return Holds(x->shape(), test);
         });
}

bool Touches(const Module& module, TypeTest test) {
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (Holds(x->shape(), test)) return true;
    }
  }
  return false;
}

Shape MapArrays(const Shape& shape, TypeTest test, const ArrayMap& map) {
  if (!shape.is_tuple()) return Holds(shape, test) ? map(shape) : shape;
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(MapArrays(element, test, map));
  }
  return Shape::Tuple(std::move(elements));
}

bool IsPlumbing(Opcode opcode) {
  using enum Opcode;
  constexpr Opcode kPlumbing[] = {
      kAddDependency, kAfterAll, kCall,   kConditional,     kCopy,
      kCustomCall,    kDomain,   kFusion, kGetTupleElement, kOptBarrier,
      kParameter,     kTuple,    kWhile};
  return std::ranges::count(kPlumbing, opcode) != 0;
}

bool OnlyCopiesElements(Opcode opcode) {
  using enum Opcode;
  constexpr Opcode kMovers[] = {
      kBroadcast, kConcatenate, kDynamicSlice, kDynamicUpdateSlice,
      kGather,    kPad,         kReshape,      kReverse,
      kSelect,    kSlice,       kTranspose};
  return std::ranges::count(kMovers, opcode) != 0;
}

Instruction* Retyped(const Instruction& op,
                     const std::vector<ElementType>& types,
                     std::vector<Instruction*> operands,
                     std::vector<Computation*> callees) {
  const Dims dims = op.shape().Leaves()[0].dims();
  std::vector<Shape> shapes;
  shapes.reserve(types.size());
  for (ElementType type : types) shapes.emplace_back(type, dims);
  Instruction* copy = HloBuilder(op).Add(
      op.opcode(),
      shapes.size() == 1 && op.shape().is_array() ? shapes[0]
                                                  : Shape::Tuple(shapes),
      std::move(operands), op.attributes(), std::move(callees));
  if (op.opcode() == Opcode::kDot) {
    copy->SetAnnotation(kAlgorithmAnnotation,
                        std::string(op.annotation(kAlgorithmAnnotation)));
  }
  return copy;
}

Instruction* OnEachPart(const Instruction& op,
                        const std::vector<Computation*>& callees) {
  const auto on = [&](math::Array (*part)(const math::Array&)) {
    std::vector<math::Array> operands = math::OperandsOf(op);
    for (math::Array& x : operands) x = IsComplex(x.type()) ? part(x) : x;
    return Retyped(op, {PartType(op.shape().type())}, InstructionsOf(operands),
                   callees);
  };
  return HloBuilder(op).Add(Opcode::kComplex, op.shape(),
                            {on(math::Real), on(math::Imag)});
}

Instruction* RetypedCall(const Instruction& call, Shape shape,
                         std::vector<Instruction*> operands) {
  CustomCallAttrs attrs = call.attrs<CustomCallAttrs>();
  if (attrs.declared_shapes == Shape()) {
    std::vector<Shape> declared;
    for (const Instruction* x : call.operands()) declared.push_back(x->shape());
    attrs.declared_shapes =
        Shape::Tuple({Shape::Tuple(std::move(declared)), call.shape()});
  }
  Instruction* copy = call.parent()->Add(
      {Opcode::kCustomCall, std::move(shape), std::move(operands),
       std::move(attrs),
       std::vector(call.callees().begin(), call.callees().end()), call.name(),
       call.location()});
  copy->set_annotations({call.annotations().begin(), call.annotations().end()});
  return copy;
}

}  // namespace xla_gpu
