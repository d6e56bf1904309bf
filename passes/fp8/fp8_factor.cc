#include "passes/fp8/fp8_factor.h"

#include <ranges>
#include <utility>

#include "base/float_codec.h"
#include "hlo/patterns/contraction.h"
#include "passes/fp8/products.h"

namespace xla_gpu {
namespace {

using enum Opcode;

constexpr int kLongestTrace = 32;

bool IsWideFloat(ElementType type) {
  return IsFloat(type) && BitWidth(type) >= 16;
}

}  // namespace

Fp8Factor::Fp8Factor(Instruction* operand, const Callers& callers)
    : callers_(callers), source_(operand) {
  for (int i = 0; i < kLongestTrace && IsWideFloat(type()) && Advance(); ++i) {
  }
}

bool Fp8Factor::is_fp8() const { return IsFp8(type()); }

bool Fp8Factor::FitsIn(ElementType fp8) const {
  if (type() == ElementType::kPred) return true;
  if (source_->opcode() != kConstant || !IsWideFloat(type())) return false;
  const Literal& values = source_->attrs<ConstantAttrs>().value;
  for (int64_t i = 0; i < values.shape().element_count(); ++i) {
    const double value = values.GetDouble(i);
    if (DecodeFloat(fp8, EncodeFloat(fp8, value)) != value) return false;
  }
  return true;
}

bool Fp8Factor::Advance() {
  switch (source_->opcode()) {
    case kConvert: {
      // Every wide float holds every FP8 value, so only scaled ones may round.
      const ElementType from = source_->operand(0)->shape().type();
      if (!IsWideFloat(from) && !IsFp8(from) && from != ElementType::kPred) {
        return false;
      }
      source_ = source_->operand(0);
      return true;
    }
    case kMultiply:
    case kDivide:
      return PassScale();
    case kNegate:
      return PassMove(0);
    case kConcatenate:
      obstacle_ =
          "a factor is joined from several arrays after they are widened. "
          "Concatenate them before quantising";
      return PassMove(0);
    case kGetTupleElement:
    case kParameter:
      return PassIntoCaller();
    case kPad:
      return PassFill(0, source_->operand(1));
    case kSelect:
      return ScalarBehind(source_->operand(1)) != nullptr
                 ? PassFill(2, source_->operand(1))
                 : PassFill(1, source_->operand(2));
    default:
      return MovesElements(*source_) && PassMove(0);
  }
}

bool Fp8Factor::PassScale() {
  Instruction* array = source_->operand(0);
  Instruction* scale = source_->operand(1);
  const auto rank = [](Instruction* x) {
    return ScalarBehind(x) != nullptr ? 0 : x->opcode() == kBroadcast ? 1 : 2;
  };
  if (source_->opcode() == kMultiply && rank(array) < rank(scale)) {
    std::swap(array, scale);
  }
  Instruction* scalar = ScalarBehind(scale);
  if (scalar != nullptr && scalar->shape().type() == ElementType::kF64) {
    return false;
  }
  if (scalar == nullptr) {
    obstacle_ =
        "a factor has more than one scale. Give each factor one scalar, or "
        "apply scales of rows and columns to the result";
  } else {
    scales_.push_back({scalar, source_->opcode() == kDivide});
  }
  source_ = array;
  return true;
}

bool Fp8Factor::PassMove(int64_t operand) {
  moves_.push_back({source_, operand});
  source_ = source_->operand(operand);
  return true;
}

bool Fp8Factor::PassFill(int64_t operand, Instruction* filling) {
  if (ConstantBehind(filling) != 0) {
    obstacle_ =
        "a factor is mixed with other values than zero after it is widened. "
        "Pad or select before quantising it";
  }
  return PassMove(operand);
}

bool Fp8Factor::PassIntoCaller() {
  Instruction* given = callers_.ValueGivenFor(*source_);
  if (given == nullptr) return false;
  obstacle_ =
      "a factor is widened before it enters a loop or a branch. Pass the FP8 "
      "array in, and widen and scale it there";
  source_ = given;
  return true;
}

Instruction* Fp8Factor::Unscaled(HloBuilder& builder, ElementType fp8) const {
  Instruction* x = builder.Convert(source_, fp8);
  for (const auto [move, traced] : std::views::reverse(moves_)) {
    std::vector operands(move->operands().begin(), move->operands().end());
    operands[traced] = x;
    if (move->opcode() == kPad || move->opcode() == kSelect) {
      Instruction*& filling = operands[move->opcode() == kPad ? 1 : 3 - traced];
      filling =
          builder.Splat(Literal::FloatScalar(fp8, 0), filling->shape().dims());
    }
    x = builder.Add(move->opcode(), Shape(fp8, move->shape().dims()),
                    std::move(operands), move->attributes());
  }
  return x;
}

}  // namespace xla_gpu
