#include "hlo/patterns/scalars.h"

namespace xla_gpu {
namespace {

// A limit keeps matching linear.
constexpr int kLongestSpread = 8;

}  // namespace

Instruction* ScalarBehind(Instruction* x) {
  for (int i = 0; i < kLongestSpread && (x->opcode() == Opcode::kBroadcast ||
                                         x->opcode() == Opcode::kReshape ||
                                         x->opcode() == Opcode::kTranspose);
       ++i) {
    x = x->operand(0);
  }
  return x->shape().element_count() == 1 ? x : nullptr;
}

std::optional<double> ConstantBehind(Instruction* x) {
  const Instruction* scalar = ScalarBehind(x);
  if (scalar == nullptr || scalar->opcode() != Opcode::kConstant ||
      IsComplex(scalar->shape().type())) {
    return std::nullopt;
  }
  return scalar->literal().GetDouble(0);
}

Instruction* Scale::Factor(HloBuilder& builder) const {
  Instruction* x =
      builder.Convert(builder.Reshape(scalar, {}), ElementType::kF32);
  if (!divides) return x;
  return builder.Binary(
      Opcode::kDivide,
      builder.Constant(Literal::FloatScalar(ElementType::kF32, 1)), x);
}

Instruction* Scaled(HloBuilder& builder, Instruction* x, Instruction* factor) {
  return builder.Binary(Opcode::kMultiply, x,
                        builder.Broadcast(factor, x->shape().dims(), {}));
}

}  // namespace xla_gpu
