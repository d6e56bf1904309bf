#include <algorithm>
#include <cmath>

#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {
namespace {

using enum ElementType;
using enum Opcode;

// A further operand for an operation on `x`.
Value Partner(Scope& scope, Value x, ElementType type) {
  if (x.rank() > 0 || scope.values().empty()) {
    return scope.Shaped(type, x.dims());
  }
  const Value other =
      scope.values()[scope.dice().Between(0, scope.values().size() - 1)];
  return other.rank() == 0 ? scope.Converted(other, type)
                           : scope.Shaped(type, {});
}

Value Unary(Scope& scope, Value x) {
  Dice& dice = scope.dice();
  HloBuilder& b = scope.builder();
  if (x.type() == kPred) return {b.Unary(kNot, x.x)};
  if (IsInteger(x.type())) {
    const Opcode signed_only =
        IsSignedInteger(x.type()) ? dice.OneOf({kAbs, kSign}) : kNot;
    return {b.Unary(dice.OneOf({kNegate, kNot, kPopcnt, kCountLeadingZeros,
                                signed_only, signed_only}),
                    x.x)};
  }
  if (IsComplex(x.type())) {
    const Opcode opcode = dice.OneOf({kNegate, kReal, kImag});
    const ElementType type = opcode == kNegate ? x.type() : PartType(x.type());
    return {b.Add(opcode, x.shape().WithType(type), {x.x}), x.bound};
  }
  if (dice.Chance(10)) {
    return {
        b.Add(kReducePrecision, x.shape(), {x.x},
              ReducePrecisionAttrs{dice.Between(2, 9), dice.Between(0, 11)})};
  }
  if (dice.Chance(20)) return {b.Unary(dice.OneOf({kSqrt, kIsFinite}), x.x)};
  const Opcode opcode =
      dice.OneOf({kAbs, kNegate, kAbs, kNegate, kSign, kCeil, kFloor,
                  kRoundNearestAfz, kRoundNearestEven, kReal, kImag});
  return {b.Unary(opcode, x.x), std::max(x.bound, 1.0)};
}

Value Binary(Scope& scope, Value x) {
  Dice& dice = scope.dice();
  HloBuilder& b = scope.builder();
  Value y = Partner(scope, x, x.type());
  if (dice.Chance(50)) std::swap(x, y);
  if (dice.Chance(15)) {
    return {b.Binary(dice.OneOf({kMaximum, kMinimum}), x.x, y.x),
            std::max(x.bound, y.bound)};
  }
  if (x.type() == kPred) {
    return {b.Binary(dice.OneOf({kAnd, kOr, kXor}), x.x, y.x)};
  }
  if (IsInteger(x.type())) {
    const Opcode opcode =
        dice.OneOf({kAdd, kAdd, kSubtract, kMultiply, kDivide, kRemainder,
                    kPower, kAnd, kOr, kXor, kMulhi, kShiftLeft,
                    kShiftRightArithmetic, kShiftRightLogical});
    return {b.Binary(opcode, x.x, y.x)};
  }
  if (IsFloat(x.type()) && dice.Chance(15)) {
    return {b.Binary(dice.OneOf({kDivide, kDivide, kRemainder}), x.x, y.x)};
  }
  const double limit = ExactLimit(x.type());
  if (dice.Chance(35)) {
    const int terms = RealProducts(x.type());
    x = scope.Tamed(x, std::sqrt(limit));
    y = scope.Tamed(y, limit / terms / std::max(x.bound, 1.0));
    return {b.Binary(kMultiply, x.x, y.x), terms * x.bound * y.bound};
  }
  x = scope.Tamed(x, limit / 2);
  y = scope.Tamed(y, limit / 2);
  return {b.Binary(dice.OneOf({kAdd, kSubtract}), x.x, y.x), x.bound + y.bound};
}

Instruction* Compare(Scope& scope, Value x) {
  Value y = Partner(scope, x, x.type());
  const bool total_order = IsFloat(x.type()) && scope.dice().Chance(20);
  if (total_order) {
    x = scope.WithKnownBits(x);
    y = scope.WithKnownBits(y);
  }
  return scope.builder().Compare(
      static_cast<Comparison>(scope.dice().Between(0, 5)), x.x, y.x,
      total_order);
}

Value Select(Scope& scope, Value x) {
  const Value y = Partner(scope, x, x.type());
  Instruction* predicate = x.rank() > 0 && scope.dice().Chance(20)
                               ? scope.Shaped(kPred, {}).x
                               : Compare(scope, x);
  return {scope.builder().Select(predicate, x.x, y.x),
          std::max(x.bound, y.bound)};
}

Value Clamp(Scope& scope, Value x) {
  const auto limit = [&] {
    return x.rank() > 0 && scope.dice().Chance(50)
               ? scope.Shaped(x.type(), {})
               : Partner(scope, x, x.type());
  };
  const Value low = limit();
  const Value high = limit();
  return {scope.builder().Add(kClamp, x.shape(), {low.x, x.x, high.x}),
          std::max({low.bound, x.bound, high.bound})};
}

}  // namespace

Value AddElementwiseOn(Scope& scope, Value x) {
  const int64_t roll = scope.dice().Between(0, 99);
  Value result;
  if (roll < 45) {
    result = Binary(scope, x);
  } else if (roll < 65) {
    result = Unary(scope, x);
  } else if (roll < 83) {
    result = scope.Converted(x, scope.dice().Type());
  } else if (roll < 87) {
    result = {Compare(scope, x)};
  } else {
    result = roll < 95 ? Select(scope, x) : Clamp(scope, x);
  }
  return scope.Keep(result.x, result.bound);
}

void AddElementwise(Scope& scope) { AddElementwiseOn(scope, scope.Any()); }

void AddBitcastConvert(Scope& scope) {
  Value x = scope.WithKnownBits(scope.Any());
  if (x.type() == kPred) x = scope.Converted(x, kU8);
  const ElementType type = scope.dice().NumberType();
  const int from_bits = BitWidth(x.type());
  const int to_bits = BitWidth(type);
  Dims dims = x.dims();
  const int64_t parts =
      std::max(from_bits, to_bits) / std::min(from_bits, to_bits);
  if (parts > 1 &&
      (x.rank() > 3 || x.shape().element_count() * parts > kMaxElements)) {
    return;
  }
  if (from_bits > to_bits) dims.push_back(parts);
  if (from_bits < to_bits) {
    x = scope.WithKnownBits(scope.Shaped(x.type(), Join(dims, {parts})));
  }
  scope.Keep(scope.builder().Add(kBitcastConvert, Shape(type, dims), {x.x}),
             kUnbounded);
}

void AddMap(Scope& scope) {
  const Value x = scope.Any();
  const Value y = scope.Shaped(scope.dice().Type(), x.dims());
  Scope body = scope.Nested("mapped");
  Value result;
  for (const Value& operand : {x, y}) {
    result = body.Keep(body.builder().Parameter(Shape::Scalar(operand.type())),
                       operand.bound);
  }
  for (int64_t n = scope.dice().Between(1, 3); n > 0; --n) {
    result = AddElementwiseOn(body, result);
  }
  scope.Keep(scope.builder().Add(kMap, x.shape().WithType(result.type()),
                                 {x.x, y.x}, DimensionsAttrs{AllDims(x.rank())},
                                 {body.Finish(result.x)}),
             result.bound);
}

// The scale type has no zero and no sign, so other steps get it as an f32.
void AddScale(Scope& scope) {
  HloBuilder& b = scope.builder();
  const Value x = scope.Converted(scope.Any(), kF32);
  scope.Keep(b.Convert(b.Convert(x.x, kF8E8M0FNU), kF32), kUnbounded);
}

}  // namespace xla_gpu::random_program
