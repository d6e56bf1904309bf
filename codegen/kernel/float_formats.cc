#include "codegen/kernel/float_formats.h"

#include <cmath>
#include <cstdint>
#include <limits>

#include "base/float_codec.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum FloatFormat::Specials;

constexpr int kF32MantissaBits = 23;
constexpr int kF32Bias = 127;
constexpr int64_t kF32Infinity = 0x7f800000;
constexpr int64_t kF32Nan = 0x7fc00000;
constexpr int64_t kF32Sign = 0x80000000;

bool IsFloat8(ElementType type) { return IsFloat(type) && BitWidth(type) == 8; }

// Adds what makes cutting off the low `dropped` bits round to nearest even.
Value AddRoundingBias(const Value& bits, int dropped) {
  return bits + ((int64_t{1} << (dropped - 1)) - 1) + ((bits >> dropped) & 1);
}

Value DecodeFloat8(const Value& stored, ElementType type) {
  const FloatFormat& format = FormatOf(type);
  const Value bits = Cast(stored, kU32);
  const Value magnitude = bits & 0x7f;
  const Value normal =
      (magnitude << (kF32MantissaBits - format.mantissa_bits)) +
      (int64_t{kF32Bias - format.bias} << kF32MantissaBits);
  const Value count = Cast(Cast(magnitude, kS32), kF32);
  const Value subnormal =
      count *
      FloatLike(count, std::ldexp(1, 1 - format.bias - format.mantissa_bits));
  Value result = Select(magnitude < (1 << format.mantissa_bits),
                        Bitcast(subnormal, kU32), normal);

  const int64_t largest = EncodeFloat(type, LargestFinite(type));
  result = Select(format.specials == kNanIsNegativeZero ? bits != 0x80
                                                        : magnitude <= largest,
                  result, kF32Nan);
  if (format.specials == kIeee) {
    result = Select(magnitude != largest + 1, result, kF32Infinity);
  }
  return Bitcast(result | ((bits & 0x80) << 24), kF32);
}

// Rounds, so `x` may be any f32.
Value EncodeFloat8(const Value& x, ElementType type) {
  const FloatFormat& format = FormatOf(type);
  const int dropped = kF32MantissaBits - format.mantissa_bits;
  const Value magnitude = Math("absf", x);
  const Value normal =
      (AddRoundingBias(Bitcast(magnitude, kU32), dropped) >> dropped) -
      (int64_t{kF32Bias - format.bias} << format.mantissa_bits);
  // Adding a float whose last place is worth one subnormal step rounds for us.
  const Value pivot = FloatLike(x, std::ldexp(1, dropped + 1 - format.bias));
  const Value subnormal =
      Bitcast(magnitude + pivot, kU32) - Bitcast(pivot, kU32);
  Value bits = Select(magnitude < FloatLike(x, std::ldexp(1, 1 - format.bias)),
                      subnormal, normal);
  bits = Min(bits, EncodeFloat(type, std::numeric_limits<double>::infinity()));
  bits = Select(~IsNan(x), bits,
                EncodeFloat(type, std::numeric_limits<double>::quiet_NaN()));
  const Value with_sign = bits | ((Bitcast(x, kU32) >> 24) & 0x80);
  return Cast(format.specials == kNanIsNegativeZero
                  ? Select(bits != 0, with_sign, 0)
                  : with_sign,
              kU8);
}

// What encoding and decoding `x` gives, in a third of the instructions.
Value RoundToFloat8(const Value& x, ElementType type) {
  const FloatFormat& format = FormatOf(type);
  const auto power_of_two = [](int exponent) {
    return int64_t{kF32Bias + exponent} << kF32MantissaBits;
  };
  const Value bits = Bitcast(x, kU32);
  const Value binade =
      Min(Max(bits & kF32Infinity, power_of_two(1 - format.bias)),
          power_of_two(1 << format.exponent_bits));
  // Its last place is worth that of `type` in this binade.
  const Value pivot =
      Bitcast(binade + (int64_t{kF32MantissaBits - format.mantissa_bits}
                        << kF32MantissaBits),
              kF32);
  const Value rounded = Math("absf", x) + pivot - pivot;
  const Value is_finite = rounded <= FloatLike(x, LargestFinite(type));
  const Value sign = bits & kF32Sign;
  Value result = Bitcast(rounded, kU32);
  if (format.specials == kNanIsNegativeZero) {
    result = Select(result != 0, result | sign, 0);
    return Bitcast(Select(is_finite, result, kF32Nan | kF32Sign), kF32);
  }
  if (format.specials != kIeee) {
    return Bitcast(Select(is_finite, result, kF32Nan) | sign, kF32);
  }
  result = Select(~IsNan(x), Select(is_finite, result, kF32Infinity), kF32Nan);
  return Bitcast(result | sign, kF32);
}

// Rounds an f64 to the f32 with an odd last bit whenever it is inexact, after
// which rounding to a narrower type is as good as rounding the f64.
Value RoundToOddF32(const Value& x) {
  const Value nearest = Cast(x, kF32);
  const Value widened = Cast(nearest, kF64);
  const Value toward_zero = Bitcast(nearest, kU32) -
                            Cast(Math("absf", widened) > Math("absf", x), kU32);
  return Bitcast(toward_zero | Cast(widened != x, kU32), kF32);
}

Value RoundToBF16(const Value& x) {
  const Value bits = Bitcast(x, kU32);
  return Bitcast(
      Select(IsNan(x), bits | kF32Nan, AddRoundingBias(bits, 16)) & 0xffff0000,
      kF32);
}

}  // namespace

ElementType StorageType(ElementType type) {
  if (type == kPred || IsFloat8(type)) return kU8;
  return type == kBF16 ? kU16 : type;
}

Value Decode(const Value& stored, ElementType type) {
  if (IsFloat8(type)) return DecodeFloat8(stored, type);
  if (type == kBF16) return Bitcast(Cast(stored, kU32) << 16, kF32);
  return Cast(stored, RegisterType(type));
}

Value Encode(const Value& x, ElementType type) {
  if (IsFloat8(type)) return EncodeFloat8(x, type);
  if (type == kBF16) return Cast(Bitcast(x, kU32) >> 16, kU16);
  return Cast(x, StorageType(type));
}

ElementType BitsType(ElementType type) {
  return IntegerType(8 * ByteWidth(type), /*is_signed=*/false);
}

Value FromBits(const Value& bits, ElementType type) {
  return Decode(Bitcast(bits, StorageType(type)), type);
}

Value ToBits(const Value& x, ElementType type) {
  return Bitcast(Encode(x, type), BitsType(type));
}

Value Convert(const Value& x, ElementType type, const Target& target) {
  if (RegisterType(type) == type) return Cast(x, type);
  // Only bf16 reaches the integers that an f32 cannot hold.
  const bool f32_may_round =
      x.type == kF64 ||
      (type == kBF16 && IsInteger(x.type) && BitWidth(x.type) > 16);
  const Value wide =
      f32_may_round ? RoundToOddF32(Cast(x, kF64)) : Cast(x, kF32);
  if (IsFloat8(type)) return RoundToFloat8(wide, type);
  if (type != kBF16) return Decode(Encode(wide, type), type);
  return target.converts_to_bf16 ? FromBits(Cast(wide, kBF16), kBF16)
                                 : RoundToBF16(wide);
}

Value ReducePrecision(const Value& x, ElementType type, int exponent_bits,
                      int mantissa_bits) {
  const FloatFormat& format = FormatOf(x.type);
  Value result = x;
  if (mantissa_bits < FormatOf(type).mantissa_bits) {
    const int dropped = format.mantissa_bits - mantissa_bits;
    const Value bits = AddRoundingBias(AsUnsigned(x), dropped);
    result = Bitcast(bits >> dropped << dropped, x.type);
  }
  if (exponent_bits < FormatOf(type).exponent_bits) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    Value magnitude = Math("absf", result);
    magnitude =
        Select(magnitude < FloatLike(x, std::ldexp(1, bias + 1)), magnitude,
               FloatLike(x, std::numeric_limits<double>::infinity()));
    magnitude = Select(magnitude >= FloatLike(x, std::ldexp(1, 1 - bias)),
                       magnitude, 0);
    result = Math("copysign", magnitude, x);
  }
  return Select(IsNan(x), x, result);
}

}  // namespace xla_gpu
