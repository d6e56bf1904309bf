#include "passes/inlining.h"

#include <algorithm>
#include <utility>

namespace xla_gpu {
namespace {

bool IsScalar(const Shape& shape) {
  return shape.is_array() && shape.rank() == 0;
}

}  // namespace

std::vector<Instruction*> MappedOperands(
    const Instruction& instruction, const std::vector<Instruction*>& copies) {
  std::vector<Instruction*> operands;
  operands.reserve(instruction.operand_count());
  for (const Instruction* operand : instruction.operands()) {
    operands.push_back(copies[operand->id()]);
  }
  return operands;
}

Instruction* InlineComputation(const Computation& callee,
                               std::span<Instruction* const> arguments,
                               Computation& caller) {
  std::vector<Instruction*> copies(callee.id_limit());
  for (const Instruction* original : callee.instructions()) {
    copies[original->id()] =
        original->opcode() == Opcode::kParameter
            ? arguments[original->attrs<ParameterAttrs>().number]
            : caller.AddClone(*original, MappedOperands(*original, copies));
  }
  return copies[callee.root()->id()];
}

bool IsScalarFunction(const Computation& computation) {
  return std::ranges::all_of(
      computation.instructions(), [](const Instruction* x) {
        switch (x->opcode()) {
          case Opcode::kTuple:
          case Opcode::kGetTupleElement:
            return true;
          case Opcode::kParameter:
          case Opcode::kConstant:
          case Opcode::kReshape:
          case Opcode::kBroadcast:
          case Opcode::kBitcastConvert:
            return IsScalar(x->shape());
          default:
            return IsElementwise(x->opcode()) && IsScalar(x->shape());
        }
      });
}

Instruction* ApplyToArrays(HloBuilder& builder, const Computation& function,
                           std::span<Instruction* const> arguments,
                           const Dims& dims) {
  std::vector<Instruction*> copies(function.id_limit());
  for (const Instruction* x : function.instructions()) {
    std::vector<Instruction*> operands = MappedOperands(*x, copies);
    Instruction*& copy = copies[x->id()];
    switch (x->opcode()) {
      case Opcode::kParameter:
        copy = arguments[x->attrs<ParameterAttrs>().number];
        break;
      case Opcode::kConstant:
        copy = builder.Splat(x->literal(), dims);
        break;
      case Opcode::kTuple:
        copy = builder.Tuple(std::move(operands));
        break;
      case Opcode::kGetTupleElement:
        copy = builder.GetTupleElement(operands[0],
                                       x->attrs<TupleIndexAttrs>().index);
        break;
      case Opcode::kReshape:
      case Opcode::kBroadcast:
        copy = operands[0];
        break;
      default:
        copy = builder.Add(x->opcode(), Shape(x->shape().type(), dims),
                           std::move(operands), x->attributes());
    }
  }
  return copies[function.root()->id()];
}

}  // namespace xla_gpu
