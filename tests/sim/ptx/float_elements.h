#ifndef XLA_GPU_TESTS_SIM_PTX_FLOAT_ELEMENTS_H_
#define XLA_GPU_TESTS_SIM_PTX_FLOAT_ELEMENTS_H_

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/float_codec.h"
#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/statement.h"

// Floats of any format, as the doubles in which instructions compute.
namespace xla_gpu::sim {

// Those of an f32 that TF32 has.
inline constexpr uint32_t kTf32Bits = 0xffffe000;

inline float ToFloat(uint64_t bits) {
  return std::bit_cast<float>(static_cast<uint32_t>(bits));
}
inline uint64_t SignBit(Type type) { return uint64_t{1} << (type.bits - 1); }

inline double SmallestNormal(Type type) {
  if (type.format == ElementType::kF64) return 0x1p-1022;
  return type.format == ElementType::kF16 ? 0x1p-14 : 0x1p-126;
}

// The value of the element in the low bits of `bits`.
[[gnu::always_inline]] inline double ElementValue(Type type, uint64_t bits,
                                                  bool flushes = false) {
  double value = 0;
  switch (type.format) {
    case ElementType::kF32:
      value = ToFloat(bits);
      break;
    case ElementType::kBF16:
      value = ToFloat(bits << 16);
      break;
    case ElementType::kF64:
      value = std::bit_cast<double>(bits);
      break;
    default:
      value = DecodeFloat(type.format, bits & Extender(type).mask);
  }
  return flushes && std::fabs(value) < SmallestNormal(type)
             ? std::copysign(0.0, value)
             : value;
}

[[gnu::always_inline]] inline uint64_t EncodeNearest(Type type, double value) {
  if (type.format == ElementType::kF64) return std::bit_cast<uint64_t>(value);
  const auto single = static_cast<float>(value);
  const auto bits = std::bit_cast<uint32_t>(single);
  if (type.format == ElementType::kF32) return bits;
  if (type.format == ElementType::kBF16 && single == value) {
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  return EncodeFloat(type.format, value);
}

// Rounds `value` to one element of the result, as the modifiers say.
[[gnu::always_inline]] inline uint64_t EncodeResult(const Instruction& in,
                                                    double value,
                                                    bool flushes) {
  const Type type = in.type;
  if (in.saturates) value = value > 0 ? std::min(value, 1.0) : 0.0;
  if (std::isnan(value)) {
    return type.bits == 64 ? std::bit_cast<uint64_t>(value) : SignBit(type) - 1;
  }
  if (in.rectifies && value <= 0) value = 0;
  if (in.stays_finite) {
    value = std::clamp(value, -LargestFinite(type.format),
                       LargestFinite(type.format));
  }
  uint64_t bits = EncodeNearest(type, value);
  if (in.rounding != Rounding::kNearest) {
    const double excess =
        std::fabs(ElementValue(type, bits)) - std::fabs(value);
    const bool rounds_away =
        in.rounding == (value < 0 ? Rounding::kDown : Rounding::kUp);
    if (rounds_away && excess < 0) ++bits;
    if (!rounds_away && excess > 0) --bits;
  }
  return flushes && ElementValue(type, bits, true) == 0 ? bits & SignBit(type)
                                                        : bits;
}

using FloatFunction = double (*)(double, double, double);

// Keeps the compiler from moving arithmetic past the changes of mode.
[[gnu::noinline]] inline double CallRounded(Rounding rounding,
                                            FloatFunction function, double a,
                                            double b, double c) {
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                            FE_UPWARD};
  const volatile FloatFunction opaque = function;
  std::fesetround(kModes[static_cast<int>(rounding)]);
  const double result = opaque(a, b, c);
  std::fesetround(FE_TONEAREST);
  return result;
}

inline double Sum(double a, double b, double) { return a + b; }

// Whether a rounding was given.
inline bool TakeRounding(Statement& s,
                         std::initializer_list<std::string_view> names) {
  const int position = s.TakeOneOf(names);
  if (position >= 0) s.instruction().rounding = static_cast<Rounding>(position);
  return position >= 0;
}

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_FLOAT_ELEMENTS_H_
