#include "codegen/elements/elementwise.h"

#include <limits>
#include <string_view>
#include <utility>

#include "codegen/elements/vector_math.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

using enum Opcode;

// The operations that MLIR's math dialect has as they are.
constexpr std::pair<Opcode, std::string_view> kMathFunctions[] = {
    {kAcos, "acos"},
    {kAcosh, "acosh"},
    {kAsin, "asin"},
    {kAsinh, "asinh"},
    {kAtanh, "atanh"},
    {kCbrt, "cbrt"},
    {kCeil, "ceil"},
    {kCosine, "cos"},
    {kCosh, "cosh"},
    {kCountLeadingZeros, "ctlz"},
    {kErf, "erf"},
    {kExponential, "exp"},
    {kExponentialMinusOne, "expm1"},
    {kFloor, "floor"},
    {kLog, "log"},
    {kLogPlusOne, "log1p"},
    {kPopcnt, "ctpop"},
    {kRoundNearestAfz, "round"},
    {kRoundNearestEven, "roundeven"},
    {kRsqrt, "rsqrt"},
    {kSine, "sin"},
    {kSinh, "sinh"},
    {kSqrt, "sqrt"},
    {kTan, "tan"},
    {kTanh, "tanh"},
};

Value Number(const Value& like, int64_t number) {
  return Operand(number).Like(like);
}

// An integer that orders floats as -NaN < -inf < ... < -0 < +0 < ... < NaN.
Value TotalOrderKey(const Value& x) {
  const Value bits = AsSigned(x);
  return bits ^ AsSigned(AsUnsigned(bits >> (BitWidth(x.type) - 1)) >> 1);
}

Value Compare(const CompareAttrs& attrs, Value a, Value b) {
  if (attrs.total_order && IsFloat(a.type)) {
    a = TotalOrderKey(a);
    b = TotalOrderKey(b);
  }
  switch (attrs.direction) {
    case Comparison::kEq:
      return a == b;
    case Comparison::kNe:
      return a != b;
    case Comparison::kLt:
      return a < b;
    case Comparison::kLe:
      return a <= b;
    case Comparison::kGt:
      return a > b;
    case Comparison::kGe:
      return a >= b;
  }
  return {};
}

// Never traps: x / 0 is all ones, x % 0 is x, and the least integer / -1 wraps.
Value DivideIntegers(Opcode opcode, const Value& a, const Value& b) {
  Value is_safe = b != 0;
  if (IsSignedInteger(a.type)) {
    is_safe =
        is_safe & ((b != -1) | (a != std::numeric_limits<int64_t>::min() >>
                                         (64 - BitWidth(a.type))));
  }
  const Value divisor = Select(is_safe, b, 1);
  return opcode == kDivide ? Select(b != 0, a / divisor, -1)
                           : Select(b != 0, a % divisor, a);
}

Value IntegerPower(const Value& base, const Value& exponent) {
  Value result = Number(base, 1);
  Value square = base;
  for (int bit = 0; bit < BitWidth(base.type); ++bit) {
    result = Select(((exponent >> bit) & 1) != 0, result * square, result);
    square = square * square;
  }
  if (!IsSignedInteger(base.type)) return result;
  return Select((exponent >= 0) | (base == 1) | (base == -1), result, 0);
}

// The upper half of a product of twice the width.
Value MultiplyHigh(const Value& a, const Value& b) {
  const int width = BitWidth(a.type);
  if (width < 64) {
    const ElementType wide = IntegerType(2 * width, IsSignedInteger(a.type));
    return Cast((Cast(a, wide) * Cast(b, wide)) >> width, a.type);
  }
  // Long multiplication with two digits, of which the upper keeps the sign.
  constexpr int64_t kLow = 0xffffffff;
  const Value carry =
      Bitcast(AsUnsigned((a & kLow) * (b & kLow)) >> 32, a.type);
  const Value first = (a >> 32) * (b & kLow) + carry;
  const Value second = (a & kLow) * (b >> 32) + (first & kLow);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

Value Shift(Opcode opcode, const Value& x, const Value& amount) {
  const int width = BitWidth(x.type);
  const Value bounded = Min(AsUnsigned(amount), width - 1);
  if (opcode == kShiftRightArithmetic) {
    return Bitcast(AsSigned(x) >> AsSigned(bounded), x.type);
  }
  const Value shifted = opcode == kShiftLeft ? AsUnsigned(x) << bounded
                                             : AsUnsigned(x) >> bounded;
  return Bitcast(Select(AsUnsigned(amount) < width, shifted, 0), x.type);
}

Value Sign(const Value& x) {
  if (IsFloat(x.type)) {
    return Select((x == 0) | IsNan(x), x, Math("copysign", Number(x, 1), x));
  }
  return Cast(x > 0, x.type) - Cast(x < 0, x.type);
}

// The exponent is never positive: e^-x overflows before the result underflows.
Value Logistic(const Value& x, const Target& target) {
  const Value small = VectorMath("exp", -Math("absf", x), target);
  const Value numerator = Select(x < 0, small, 1);
  return numerator / (small + 1);
}

// Operations whose result is of its type already.
Value EmitExact(const Instruction& instruction, const Values& operands) {
  const Value& x = operands[0];
  switch (instruction.opcode()) {
    case kAbs:
      return IsFloat(x.type) ? Math("absf", x) : Select(x < 0, -x, x);
    case kAnd:
      return x & operands[1];
    case kClamp:
      return Min(Max(operands[1], x), operands[2]);
    case kCompare:
      return Compare(instruction.attrs<CompareAttrs>(), x, operands[1]);

    case kIsFinite:
      return IsFinite(x);
    case kMaximum:
      return Max(x, operands[1]);
    case kMinimum:
      return Min(x, operands[1]);
    case kMulhi:
      return MultiplyHigh(x, operands[1]);
    case kNot:
      return ~x;
    case kOr:
      return x | operands[1];
    case kSelect:
      return Select(x, operands[1], operands[2]);
    case kShiftLeft:
    case kShiftRightArithmetic:
    case kShiftRightLogical:
      return Shift(instruction.opcode(), x, operands[1]);
    case kSign:
      return Sign(x);
    case kXor:
      return x ^ operands[1];
    case kBitcastConvert:
      return FromBits(Encode(x, instruction.operand(0)->shape().type()),
                      instruction.shape().type());
    default:
      return {};
  }
}

Value EmitUnrounded(const Instruction& instruction, const Values& operands,
                    const Target& target) {
  const Opcode opcode = instruction.opcode();
  const Value& x = operands[0];
  const bool is_pred = x.type == ElementType::kPred;
  switch (opcode) {
    case kAdd:
      return is_pred ? x | operands[1] : x + operands[1];
    case kAtan2:
      return Math("atan2", x, operands[1]);
    case kConvert:
      return x;
    case kDivide:
      return IsFloat(x.type) ? x / operands[1]
                             : DivideIntegers(opcode, x, operands[1]);
    case kLogistic:
      return Logistic(x, target);
    case kMultiply:
      return x * operands[1];
    case kNegate:
      return -x;
    case kPower:
      return IsFloat(x.type) ? Math("powf", x, operands[1])
                             : IntegerPower(x, operands[1]);
    case kRemainder:
      return IsFloat(x.type) ? x % operands[1]
                             : DivideIntegers(opcode, x, operands[1]);
    case kSubtract:
      return x - operands[1];
    case kReducePrecision: {
      const auto& attrs = instruction.attrs<ReducePrecisionAttrs>();
      return ReducePrecision(x, instruction.shape().type(), attrs.exponent_bits,
                             attrs.mantissa_bits);
    }
    default:
      for (const auto& [candidate, name] : kMathFunctions) {
        if (candidate == opcode) return VectorMath(name, x, target);
      }
      return {};
  }
}

}  // namespace

Value EmitElementwise(const Instruction& instruction, const Values& operands,
                      const Target& target) {
  if (const Value exact = EmitExact(instruction, operands); !exact.empty()) {
    return exact;
  }
  const Value result = EmitUnrounded(instruction, operands, target);
  return result.empty() ? result
                        : Convert(result, instruction.shape().type(), target);
}

}  // namespace xla_gpu
