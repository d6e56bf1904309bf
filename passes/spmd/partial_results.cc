#include "passes/spmd/partial_results.h"

#include <array>

#include "hlo/patterns/heroes.h"
#include "passes/rewrite.h"

namespace xla_gpu::spmd {

using enum Opcode;

bool CanCombine(Opcode combiner, ElementType type) {
  if (type == ElementType::kPred) return combiner == kAnd || combiner == kOr;
  if (BitWidth(type) < (IsInteger(type) ? 8 : 16)) return false;
  if (IsComplex(type)) return combiner == kAdd;
  return combiner == kAdd || combiner == kMultiply || combiner == kMaximum ||
         combiner == kMinimum;
}

std::optional<Opcode> CombinerOf(const Computation& combiner) {
  const std::optional<Opcode> opcode = PlainCombiner(combiner);
  return opcode && CanCombine(*opcode, combiner.root()->shape().type())
             ? opcode
             : std::nullopt;
}

Opcode SumOf(ElementType type) {
  return type == ElementType::kPred ? kOr : kAdd;
}

Literal Neutral(Opcode combiner, ElementType type) {
  if (combiner == kMultiply) return Literal::IntScalar(type, 1);
  Literal zero(Shape::Scalar(type));
  // Adding +0 would change -0.
  if (IsFloat(PartType(type))) zero.SetParts(0, {-0.0, -0.0});
  return zero;
}

bool IsHarmlessToRepeat(const Instruction& x, Opcode combiner) {
  if (combiner != kAdd && combiner != kMultiply && combiner != kXor)
    return true;
  const Literal* value = SplatValue(x);
  return value != nullptr &&
         value->GetParts(0) ==
             std::array{combiner == kMultiply ? 1.0 : 0.0, 0.0};
}

bool IsScanAlong(const Instruction& x, int64_t dimension) {
  const std::optional<Scan> scan = MatchScan(x);
  if (!scan || scan->dimension != dimension || x.operand_count() != 2) {
    return false;
  }
  const std::optional<Opcode> combiner = CombinerOf(*x.callee());
  return combiner && IsHarmlessToRepeat(*x.operand(1), *combiner);
}

}  // namespace xla_gpu::spmd
