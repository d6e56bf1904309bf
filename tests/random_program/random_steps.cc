#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {

using enum ElementType;
using enum Opcode;

void AddRandomBits(Scope& scope) {
  Dice& dice = scope.dice();
  const auto algorithm = static_cast<RngAlgorithm>(dice.Between(0, 2));
  const Value state = scope.Shaped(
      kU64, {algorithm == RngAlgorithm::kThreeFry ? 2 : dice.Between(2, 3)});
  const Shape bits(dice.OneOf({kU8, kU16, kU32, kU32, kU64}),
                   dice.Sizes(dice.Between(0, 3), 2000));
  scope.KeepAll(
      scope.builder().Add(kRngBitGenerator, Shape::Tuple({state.shape(), bits}),
                          {state.x}, RngBitGeneratorAttrs{algorithm}),
      {kUnbounded, kUnbounded});
}

// Any numbers would do, so all that goes on is whether they are in range.
void AddRng(Scope& scope) {
  Dice& dice = scope.dice();
  HloBuilder& b = scope.builder();
  const ElementType type = PartType(dice.NumberType());
  if (BitWidth(type) < 4) return;
  const bool is_normal =
      IsFloat(type) && BitWidth(type) >= 16 && dice.Chance(50);
  // The limits, or the mean and the deviation.
  const int64_t first = dice.Between(0, 2);
  const int64_t second = first + dice.Between(1, 2);
  const Shape shape(type, dice.Sizes(dice.Between(0, 3), 2000));
  const math::Array drawn(
      b, b.Add(kRng, shape,
               {b.Constant(Literal::IntScalar(type, first)),
                b.Constant(Literal::IntScalar(type, second))},
               RngAttrs{is_normal ? RngDistribution::kNormal
                                  : RngDistribution::kUniform}));
  const math::Array is_in_range = is_normal
                                      ? Abs(drawn) < first + 10 * second
                                      : (drawn >= first) & (drawn < second);
  scope.Keep(is_in_range.instruction(), kUnbounded);
}

}  // namespace xla_gpu::random_program
