#include "passes/fp8/recode_fp8.h"

#include <cmath>
#include <optional>

#include "base/float_codec.h"
#include "hlo/patterns/contraction.h"
#include "hlo/patterns/scalars.h"
#include "passes/fp8/products.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;

constexpr int kLongestTrace = 32;

bool IsSmallConstant(Instruction* x) {
  const Instruction* scalar = ScalarBehind(x);
  if (scalar != nullptr && scalar->opcode() == kConvert) {
    // A narrow type could overflow on the way.
    if (BitWidth(scalar->shape().type()) < 16) return false;
    scalar = scalar->operand(0);
  }
  return scalar != nullptr && scalar->opcode() == kConstant &&
         !IsComplex(scalar->shape().type()) &&
         std::abs(scalar->literal().GetDouble(0)) <= LargestFinite(kF8E5M2);
}

// Whether `x` has provably been limited on both sides to what f8e5m2 holds.
bool IsClamped(Instruction* x) {
  bool has_floor = false;
  bool has_ceiling = false;
  for (int i = 0; i < kLongestTrace; ++i) {
    if (x->shape().type() == kPred || IsSmallConstant(x)) return true;
    if (!IsFloat(x->shape().type())) return false;
    int64_t next = 0;
    switch (x->opcode()) {
      case kClamp:
        return IsSmallConstant(x->operand(0)) && IsSmallConstant(x->operand(2));
      case kMaximum:
      case kMinimum:
        next = IsSmallConstant(x->operand(0)) ? 1 : 0;
        if (!IsSmallConstant(x->operand(1 - next))) return false;
        (x->opcode() == kMaximum ? has_floor : has_ceiling) = true;
        if (has_floor && has_ceiling) return true;
        break;
      case kPad:
        if (!IsSmallConstant(x->operand(1))) return false;
        break;
      case kSelect:
        next = IsSmallConstant(x->operand(1)) ? 2 : 1;
        if (!IsSmallConstant(x->operand(3 - next))) return false;
        break;
      case kConvert:
        if (BitWidth(x->shape().type()) < 16 && x->shape().type() != kF8E5M2) {
          return false;
        }
        break;
      case kNegate:
        break;
      default:
        if (!MovesElements(*x)) return false;
    }
    x = x->operand(next);
  }
  return false;
}

std::optional<ElementType> FnuzTypeFor(Instruction* factor) {
  const ElementType type = factor->shape().type();
  if (type == kF8E4M3FN) return kF8E4M3FNUZ;
  if (type == kF8E4M3FNUZ || type == kF8E5M2FNUZ) return type;
  if (type == kF8E5M2 && IsClamped(factor)) return kF8E5M2FNUZ;
  return std::nullopt;
}

Instruction* Halved(HloBuilder& builder, Instruction* x, ElementType type) {
  Instruction* half = builder.Constant(Literal::FloatScalar(kF32, 0.5));
  return builder.Convert(Scaled(builder, builder.Convert(x, kF32), half), type);
}

Instruction* Recode(Instruction& product, const Target& target) {
  if (!IsFp8Product(product) || IsMatrixVector(product, target)) return nullptr;
  Instruction* factors[] = {product.operand(0), product.operand(1)};
  const std::optional<ElementType> left = FnuzTypeFor(factors[0]);
  const std::optional<ElementType> right = FnuzTypeFor(factors[1]);
  if (!left || !right) return nullptr;
  HloBuilder builder(product);
  double scale = 1;
  for (const int side : {0, 1}) {
    const ElementType type = side == 0 ? *left : *right;
    if (type == factors[side]->shape().type()) continue;
    factors[side] = Halved(builder, factors[side], type);
    scale *= 2;
  }
  if (scale == 1) return nullptr;
  Instruction* sums = SumsOf(builder, product, factors[0], factors[1]);
  return builder.Convert(
      Scaled(builder, sums,
             builder.Constant(Literal::FloatScalar(kF32, scale))),
      product.shape().type());
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  return HasIntrinsicFor(kF8E4M3FNUZ, context.target) &&
         RewriteInstructions(
             module, [&](Instruction& x) { return Recode(x, context.target); });
}

}  // namespace

const Pass kRecodeFp8Pass = {
    "recode-fp8", "Put FP8 factors in the encoding that the target multiplies",
    Run};

}  // namespace xla_gpu
