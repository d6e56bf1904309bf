// Operations that may round otherwise than the evaluator does.

#include <cstdint>
#include <vector>

#include "base/integer_math.h"
#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {
namespace {

using enum ElementType;
using enum Opcode;

// What the vendors' math libraries promise for the worst of these functions.
constexpr double kRealUnits = 4;
// As in docs/operations.md.
constexpr double kComplexUnits = 6;
// For complex functions that are composed of others, on small operands.
constexpr Leeway kComposed = {.units = 32, .least_magnitude = 1};
// In units of the sum of the terms' magnitudes.
constexpr double kFftUnits = 4;

// Narrower floats are computed in f32, so only their last rounding can differ.
double UnitsFor(ElementType type) {
  return IsComplex(type) ? kComplexUnits : BitWidth(type) < 32 ? 1 : kRealUnits;
}

Opcode ChooseFunction(Dice& dice, ElementType type) {
  if (dice.Chance(25)) {
    return IsComplex(type) ? dice.OneOf({kAbs, kDivide, kSign, kSqrt}) : kErf;
  }
  return dice.OneOf({kAcos,
                     kAcosh,
                     kAsin,
                     kAsinh,
                     kAtan2,
                     kAtanh,
                     kCbrt,
                     kCosh,
                     kCosine,
                     kExponential,
                     kExponentialMinusOne,
                     kLog,
                     kLogPlusOne,
                     kLogistic,
                     kPower,
                     kPower,
                     kRsqrt,
                     kSine,
                     kSinh,
                     kTan,
                     kTanh});
}

Value AnyThatRounds(Scope& scope) {
  const Value x = scope.Any();
  return Rounds(x.type())
             ? x
             : scope.Converted(
                   x, scope.dice().OneOf({kF32, kF32, kF64, kBF16, kF16}));
}

// Up to 64 elements for each feature, and a power of two. Their mean and
// variance are then exact in f32.
Dims ChooseBatchNormDims(Dice& dice, int64_t rank, int64_t feature) {
  Dims dims(rank);
  for (int64_t& size : dims) size = dice.OneOf({1, 2, 4, rank < 4 ? 8 : 4});
  dims[feature] = dice.Size(257);
  return dims;
}

}  // namespace

void AddMathFunction(Scope& scope) {
  std::vector<Value> operands = {AnyThatRounds(scope)};
  const ElementType type = operands[0].type();
  const Dims dims = operands[0].dims();
  const Opcode opcode = ChooseFunction(scope.dice(), type);
  if (opcode == kAtan2 || opcode == kDivide || opcode == kPower) {
    operands.push_back(scope.Shaped(type, dims));
  }
  Leeway leeway = {UnitsFor(type)};
  if (IsComplex(type) &&
      (opcode == kAtan2 || opcode == kLogistic || opcode == kPower)) {
    for (Value& operand : operands) operand = scope.Quantized(operand, 2);
    // Away from the cut, where the sign of a quotient's zero picks the side.
    if (opcode == kAtan2) {
      operands[1] = {(scope.ArrayOf(operands[1]) + 5).instruction()};
    }
    leeway = kComposed;
  }
  scope.KeepInexact(
      scope.builder().Add(opcode,
                          Shape(opcode == kAbs ? PartType(type) : type, dims),
                          InstructionsOf(operands)),
      leeway);
}

// Which results an infinity turns into NaN depends on the method, so the
// operand is finite.
void AddFft(Scope& scope) {
  Dice& dice = scope.dice();
  const auto kind = static_cast<FftType>(dice.Between(0, 3));
  const ElementType part = dice.OneOf({kF32, kF32, kF64});
  const Dims whole = dice.Sizes(dice.Between(1, 3), 1100);
  const Dims lengths(whole.end() - dice.Between(1, whole.size()), whole.end());
  Dims half = whole;
  if (half.back() > 0) half.back() = half.back() / 2 + 1;
  const Value x = scope.Quantized(
      scope.Shaped(kind == FftType::kRfft ? part : ComplexType(part),
                   kind == FftType::kIrfft ? half : whole),
      kSmallBound);
  const Shape shape(kind == FftType::kIrfft ? part : ComplexType(part),
                    kind == FftType::kRfft ? half : whole);
  const bool is_forward = kind == FftType::kFft || kind == FftType::kRfft;
  scope.KeepInexact(
      scope.builder().Add(kFft, shape, {x.x}, FftAttrs{kind, lengths}),
      {kFftUnits, x.bound * (is_forward ? Product(lengths) : 1)});
}

// Where the deviation is given, it is 1, 2 or infinite, and all is exact.
void AddBatchNorm(Scope& scope) {
  constexpr double kEpsilon = 0.25;
  Dice& dice = scope.dice();
  HloBuilder& b = scope.builder();
  const Opcode opcode =
      dice.OneOf({kBatchNormGrad, kBatchNormInference, kBatchNormTraining});
  const ElementType type = dice.OneOf({kF32, kF32, kF64, kBF16, kF16});
  const int64_t rank = dice.Between(1, 4);
  const BatchNormAttrs attrs = {kEpsilon, dice.Between(0, rank - 1)};
  const Shape whole(type, ChooseBatchNormDims(dice, rank, attrs.feature_index));
  const Shape features(type, {whole.dim(attrs.feature_index)});
  const auto small = [&](const Shape& shape) {
    return scope.Tamed(scope.Shaped(type, shape.dims()), kSmallBound).x;
  };
  const auto variance = [&] {
    const math::Array x(b, small(features));
    const math::Array square = Select(x > 0, Select(x > 1, 4, x), 1);
    return Select(IsFinite(x), square - kEpsilon, x).instruction();
  };
  std::vector<Instruction*> operands = {small(whole), small(features),
                                        small(features)};
  if (opcode == kBatchNormInference) {
    operands.insert(operands.end(), {small(features), variance()});
    scope.Keep(b.Add(opcode, whole, operands, attrs), kUnbounded);
    return;
  }
  if (opcode == kBatchNormGrad) {
    operands.insert(operands.end(), {variance(), small(whole)});
  }
  const std::vector<Instruction*> results = b.Leaves(b.Add(
      opcode, Shape::Tuple({whole, features, features}), operands, attrs));
  if (opcode == kBatchNormGrad) {
    scope.Keep(results[0], kUnbounded);
  } else {
    // The offset may cancel the rest.
    scope.KeepInexact(results[0], {UnitsFor(type), kSmallBound});
  }
  scope.Keep(results[1], kUnbounded);
  scope.Keep(results[2], kUnbounded);
}

}  // namespace xla_gpu::random_program
