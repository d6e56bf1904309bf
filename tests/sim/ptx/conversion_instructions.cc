// `cvt`, between any two types.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "tests/sim/ptx/float_elements.h"
#include "tests/sim/ptx/integer_lanes.h"
#include "tests/sim/ptx/statement.h"
#include "tests/sim/ptx/warp.h"

namespace xla_gpu::sim {
namespace {

uint64_t Extend(Lane x) { return x.extend(x.a); }

void IntegerToInteger(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Extender from(in.source_type), to(in.type);
  const __int128_t lowest = -__int128_t{to.sign}, highest = to.mask - to.sign;
  ForEachLane(lanes, [&](int i) {
    const uint64_t bits = from(warp.Read(in.operands[1])[i]);
    const __int128_t value =
        from.sign != 0 ? __int128_t{Signed(bits)} : __int128_t{bits};
    warp.Write(in.operands[0])[i] =
        to(in.saturates ? std::clamp(value, lowest, highest) : value);
  });
}

void DecodeAmongIntegers(Statement& s) {
  Instruction& in = s.instruction();
  s.Require(in.type.is_integer() && in.type.packed == 1, "unsupported type");
  in.source_type = s.TakeType();
  in.saturates = s.Take("sat");
  // Narrowing is extending from the narrower type. So is widening, unless a
  // negative value could show through in a register wider than the result.
  const bool narrows = in.type.bits <= in.source_type.bits;
  const bool keeps_value =
      in.type.is_signed() || !in.source_type.is_signed() || in.type.bits == 64;
  if (in.saturates || !(narrows || keeps_value))
    return s.Bind("ds", IntegerToInteger);
  if (!narrows) in.type = in.source_type;
  s.Bind("ds", Map<Extend>);
}

double RoundToInteger(double value, Rounding rounding) {
  if (rounding == Rounding::kNearest) return std::nearbyint(value);
  if (rounding == Rounding::kZero) return std::trunc(value);
  return rounding == Rounding::kDown ? std::floor(value) : std::ceil(value);
}

// In a conversion, `.ftz` concerns f32 only.
double ConversionSource(const Instruction& in, uint64_t bits) {
  return ElementValue(in.source_type, bits,
                      in.flushes && in.source_type.bits == 32);
}

void FloatToInteger(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Extender extend(in.type);
  const uint64_t highest = extend.mask - extend.sign;
  const double low = -static_cast<double>(extend.sign),
               end = std::ldexp(1.0, std::bit_width(highest));
  const uint64_t for_nan =
      in.type.bits == 64 || in.source_type.bits == 64 ? SignBit(in.type) : 0;
  ForEachLane(lanes, [&](int i) {
    const double value = RoundToInteger(
        ConversionSource(in, warp.Read(in.operands[1])[i]), in.rounding);
    uint64_t& result = warp.Write(in.operands[0])[i];
    if (std::isnan(value)) {
      result = extend(for_nan);
    } else if (value >= end) {
      result = highest;
    } else {
      result = value > 0 ? static_cast<uint64_t>(value)
                         : static_cast<int64_t>(std::max(value, low));
    }
  });
}

void IntegerToFloat(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Extender extend(in.source_type);
  ForEachLane(lanes, [&](int i) {
    const uint64_t bits = extend(warp.Read(in.operands[1])[i]);
    const double sign = (bits & extend.sign) != 0 ? -1 : 1;
    const uint64_t magnitude = sign < 0 ? -bits : bits;
    double value = sign * magnitude;
    if (magnitude >> 53 != 0) {
      // Both parts are exact. A narrower type only needs to know of the tail.
      const uint64_t tail = magnitude & 0x7ff, head = magnitude - tail;
      value = in.type.bits == 64
                  ? CallRounded(in.rounding, Sum, sign * head, sign * tail, 0)
                  : sign * (head | (tail != 0 ? 0x800 : 0));
    }
    warp.Write(in.operands[0])[i] = EncodeResult(in, value, false);
  });
}

// The variant says whether to round to an integer. Of two sources, the first
// gives the upper element.
void FloatToFloat(const Instruction& in, Warp& warp, LaneMask lanes) {
  const bool has_two_sources = in.type.packed > in.source_type.packed;
  ForEachLane(lanes, [&](int i) {
    uint64_t result = 0;
    for (int k = 0; k < in.type.packed; ++k) {
      double value = ConversionSource(
          in, has_two_sources
                  ? warp.Read(in.operands[2 - k])[i]
                  : warp.Read(in.operands[1])[i] >> k * in.source_type.bits);
      if (in.variant != 0) value = RoundToInteger(value, in.rounding);
      result |= EncodeResult(in, value, in.flushes && in.type.bits == 32)
                << k * in.type.bits;
    }
    warp.Write(in.operands[0])[i] = result;
  });
}

void DecodeWithFloats(Statement& s) {
  Instruction& in = s.instruction();
  in.flushes = s.Take("ftz");
  in.source_type = s.TakeType();
  in.saturates = s.Take("sat");
  in.variant = in.source_type.is_float() &&
               TakeRounding(s, {"rni", "rzi", "rmi", "rpi"});
  if (!in.type.is_float()) {
    s.Require(in.variant != 0, "expected a rounding such as .rzi");
    return s.Bind("ds", FloatToInteger);
  }
  if (in.variant == 0) TakeRounding(s, {"rn", "rz", "rm", "rp"});
  if (!in.source_type.is_float()) return s.Bind("ds", IntegerToFloat);
  in.rectifies = s.Take("relu");
  in.stays_finite = s.Take("satfinite");
  s.Bind(in.type.packed > in.source_type.packed ? "dss" : "ds", FloatToFloat);
}

// To nearest. The variant is 1 for ties to even, and 0 for away from zero.
void ConvertToTf32(const Instruction& in, Warp& warp, LaneMask lanes) {
  ForEachLane(lanes, [&](int i) {
    const uint32_t bits = warp.Read(in.operands[1])[i];
    const uint32_t half = 0x1000 - (in.variant & ~bits >> 13);
    warp.Write(in.operands[0])[i] = std::isnan(std::bit_cast<float>(bits))
                                        ? 0x7fffe000
                                        : (bits + half) & kTf32Bits;
  });
}

void DecodeToTf32(Statement& s) {
  s.instruction().variant = s.RequireOneOf({"rna", "rn"});
  s.Require(s.TakeType().format == ElementType::kF32, "unsupported type");
  s.Bind("ds", ConvertToTf32);
}

}  // namespace

bool DecodeConversionInstruction(Statement& statement) {
  if (statement.opcode() != "cvt") return false;
  if (statement.Take("tf32")) {
    DecodeToTf32(statement);
    return true;
  }
  const auto decode =
      statement.HasFloatType() ? DecodeWithFloats : DecodeAmongIntegers;
  statement.instruction().type = statement.TakeType();
  decode(statement);
  return true;
}

}  // namespace xla_gpu::sim
