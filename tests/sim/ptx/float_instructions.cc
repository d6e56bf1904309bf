// Floating-point arithmetic and comparisons. Approximate instructions such as
// `ex2.approx` give the nearest value, which lies within their bounds but need
// not be the hardware's.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <string_view>

#include "tests/sim/ptx/float_elements.h"
#include "tests/sim/ptx/statement.h"
#include "tests/sim/ptx/warp.h"

namespace xla_gpu::sim {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double Difference(double a, double b, double) { return a - b; }
double Product(double a, double b, double) { return a * b; }
double Quotient(double a, double b, double) { return a / b; }
double Absolute(double a, double, double) { return std::fabs(a); }
double Negated(double a, double, double) { return -a; }
double Fma(double a, double b, double c) { return std::fma(a, b, c); }

// For types narrower than f64, whose products are exact. An inexact sum is made
// odd, so that rounding it again does not meet a false tie.
double NarrowFma(double a, double b, double c) {
  const double product = a * b, sum = product + c, part = sum - product;
  const double error = (product - (sum - part)) + (c - part);
  if (!std::isfinite(sum) || error == 0 ||
      (std::bit_cast<uint64_t>(sum) & 1) != 0) {
    return sum;
  }
  return std::nextafter(sum, error > 0 ? HUGE_VAL : -HUGE_VAL);
}

// These pass over a NaN, and put -0 below +0.
double Minimum(double a, double b, double) {
  return std::isnan(a) || b < a || (a == b && std::signbit(b)) ? b : a;
}
double Maximum(double a, double b, double) {
  return std::isnan(a) || b > a || (a == b && std::signbit(a)) ? b : a;
}

template <FloatFunction kFunction>
double KeepingNan(double a, double b, double c) {
  return std::isunordered(a, b) ? kNan : kFunction(a, b, c);
}

// For the f32 instructions without modifiers, on which kernels spend their
// time.
template <auto kCompute>
void MapSingle(const Instruction& in, Warp& warp, LaneMask lanes) {
  uint64_t* result = warp.Write(in.operands[0]);
  const uint64_t *a = warp.Read(in.operands[1]), *b = warp.Read(in.operands[2]),
                 *c = warp.Read(in.operands[3]);
  ForEachLaneFast(lanes, [=](int i) {
    const float value = kCompute(ToFloat(a[i]), ToFloat(b[i]), ToFloat(c[i]));
    result[i] = std::isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(value);
  });
}

float SingleFma(float a, float b, float c) { return std::fma(a, b, c); }

enum Allowed : uint8_t { kRounding = 1, kApproximation = 2, kSaturation = 4 };

struct Operation {
  std::string_view name;
  int sources;
  int allowed;
  FloatFunction function;
  Handler on_singles = nullptr;
};

// The last three are no opcodes; a modifier or a type selects them.
constexpr Operation kOperations[] = {
    {"add", 2, kRounding | kSaturation, Sum, MapSingle<Sum>},
    {"sub", 2, kRounding | kSaturation, Difference, MapSingle<Difference>},
    {"mul", 2, kRounding | kSaturation, Product, MapSingle<Product>},
    {"fma", 3, kRounding | kSaturation, Fma, MapSingle<SingleFma>},
    {"mad", 3, kRounding | kSaturation, Fma, MapSingle<SingleFma>},
    {"div", 2, kRounding | kApproximation, Quotient, MapSingle<Quotient>},
    {"rcp", 1, kRounding | kApproximation,
     [](double a, double, double) { return 1 / a; }},
    {"sqrt", 1, kRounding | kApproximation,
     [](double a, double, double) { return std::sqrt(a); }},
    {"rsqrt", 1, kApproximation,
     [](double a, double, double) { return 1 / std::sqrt(a); }},
    {"sin", 1, kApproximation,
     [](double a, double, double) { return std::sin(a); }},
    {"cos", 1, kApproximation,
     [](double a, double, double) { return std::cos(a); }},
    {"lg2", 1, kApproximation,
     [](double a, double, double) { return std::log2(a); }},
    {"ex2", 1, kApproximation,
     [](double a, double, double) { return std::exp2(a); }},
    {"tanh", 1, kApproximation,
     [](double a, double, double) { return std::tanh(a); }},
    {"abs", 1, 0, Absolute, MapSingle<Absolute>},
    {"neg", 1, 0, Negated, MapSingle<Negated>},
    {"min", 2, 0, Minimum, MapSingle<Minimum>},
    {"max", 2, 0, Maximum, MapSingle<Maximum>},
    {"minNaN", 2, 0, KeepingNan<Minimum>, MapSingle<KeepingNan<Minimum>>},
    {"maxNaN", 2, 0, KeepingNan<Maximum>, MapSingle<KeepingNan<Maximum>>},
    {"fmaNarrow", 3, 0, NarrowFma},
};

const Operation* FindOperation(std::string_view name) {
  const Operation* found =
      std::ranges::find(kOperations, name, &Operation::name);
  return found == std::end(kOperations) ? nullptr : found;
}

// Computes in f64. Rounding again to a narrower type changes nothing: f64 has
// more than twice the digits, and directed roundings compose.
void Arithmetic(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Operation& operation = kOperations[in.variant];
  ForEachLane(lanes, [&](int i) {
    uint64_t result = 0;
    for (int shift = 0; shift < in.type.bytes() * 8; shift += in.type.bits) {
      double x[3] = {};
      for (int k = 0; k < operation.sources; ++k) {
        x[k] = ElementValue(in.type, warp.Read(in.operands[k + 1])[i] >> shift,
                            in.flushes);
      }
      const double value =
          in.rounding == Rounding::kNearest
              ? operation.function(x[0], x[1], x[2])
              : CallRounded(in.rounding, operation.function, x[0], x[1], x[2]);
      result |= EncodeResult(in, value, in.flushes) << shift;
    }
    warp.Write(in.operands[0])[i] = result;
  });
}

void DecodeArithmetic(Statement& s, const Operation* operation) {
  Instruction& in = s.instruction();
  const int allowed = operation->allowed;
  const bool is_rounded =
      (allowed & kRounding) != 0 && TakeRounding(s, {"rn", "rz", "rm", "rp"});
  if ((allowed & kApproximation) != 0 && !is_rounded) {
    s.RequireOneOf({"approx", "full"});
  }
  in.saturates = (allowed & kSaturation) != 0 && s.Take("sat");
  in.rectifies =
      operation->function == Fma && in.type.bits == 16 && s.Take("relu");
  if (operation->function == Minimum && s.Take("NaN")) {
    operation = FindOperation("minNaN");
  }
  if (operation->function == Maximum && s.Take("NaN")) {
    operation = FindOperation("maxNaN");
  }
  const std::string_view pattern("dsss", 1 + operation->sources);
  const bool is_nearest = in.rounding == Rounding::kNearest;
  if (in.type.bits == 32 && is_nearest && !in.flushes && !in.saturates &&
      operation->on_singles != nullptr) {
    return s.Bind(pattern, operation->on_singles);
  }
  if (operation->function == Fma && in.type.bits < 64 && is_nearest) {
    operation = FindOperation("fmaNarrow");
  }

  in.variant = operation - kOperations;
  s.Bind(pattern, Arithmetic);
}

void CopySign(const Instruction& in, Warp& warp, LaneMask lanes) {
  const uint64_t sign = SignBit(in.type);
  ForEachLane(lanes, [&](int i) {
    warp.Write(in.operands[0])[i] = (warp.Read(in.operands[1])[i] & sign) |
                                    (warp.Read(in.operands[2])[i] & ~sign);
  });
}

// The lanes in which the comparison of operands 2 and 3 holds. The variant has
// a bit for each of less, equal, greater and unordered that makes it hold.
LaneMask Holds(const Instruction& in, Warp& warp, LaneMask lanes, Type type,
               int shift) {
  const uint64_t *left = warp.Read(in.operands[2]),
                 *right = warp.Read(in.operands[3]);
  LaneMask holds = 0;
  ForEachLane(lanes, [&](int i) {
    const double a = ElementValue(type, left[i] >> shift, in.flushes),
                 b = ElementValue(type, right[i] >> shift, in.flushes);
    const int outcome = (a == b) + 2 * (a > b) + 3 * std::isunordered(a, b);
    holds |= (in.variant >> outcome & 1u) << i;
  });
  return holds;
}

void Compare(const Instruction& in, Warp& warp, LaneMask lanes) {
  const LaneMask first = Holds(in, warp, lanes, in.type, 0);
  WriteComparison(
      in, warp, lanes, first,
      in.type.packed == 2 ? Holds(in, warp, lanes, in.type, 16) : ~first);
}

// `set`: each element becomes 1.0, or all ones in an integer, where it holds.
void CompareToValue(const Instruction& in, Warp& warp, LaneMask lanes) {
  const bool is_packed = in.source_type.packed == 2;
  const uint64_t one = in.type.is_float() ? EncodeNearest(in.type, 1)
                       : is_packed        ? 0xffff
                                          : ~uint64_t{0};
  const LaneMask low = Holds(in, warp, lanes, in.source_type, 0);
  const LaneMask high =
      is_packed ? Holds(in, warp, lanes, in.source_type, 16) : 0;
  ForEachLane(lanes, [&](int i) {
    warp.Write(in.operands[0])[i] =
        (HasLane(low, i) ? one : 0) | (HasLane(high, i) ? one << 16 : 0);
  });
}

void DecodeCompare(Statement& s) {
  // In this order, the position plus one is the set of outcomes.
  s.instruction().variant =
      1 + s.RequireOneOf({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan",
                          "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (s.opcode() == "setp") return s.BindComparison(Compare);
  s.instruction().source_type = s.TakeType();
  s.Require(s.instruction().source_type.is_float(), "unsupported type");
  s.Bind("d_ss", CompareToValue);
}

void Classify(const Instruction& in, Warp& warp, LaneMask lanes) {
  LaneMask holds = 0;
  ForEachLane(lanes, [&](int i) {
    const double value = ElementValue(in.type, warp.Read(in.operands[1])[i]);
    const bool is_subnormal =
        value != 0 && std::fabs(value) < SmallestNormal(in.type);
    // PTX counts zero as normal.
    const bool classes[] = {std::isfinite(value),
                            std::isinf(value),
                            !std::isnan(value),
                            std::isnan(value),
                            std::isfinite(value) && !is_subnormal,
                            is_subnormal};
    if (classes[in.variant]) holds |= LaneBit(i);
  });
  warp.WritePredicate(in.operands[0], lanes, holds);
}

}  // namespace

bool DecodeFloatInstruction(Statement& statement) {
  const std::string_view opcode = statement.opcode();
  const Operation* operation = FindOperation(opcode);
  const bool is_comparison = opcode == "setp" || opcode == "set";
  const bool is_known = operation != nullptr || is_comparison ||
                        opcode == "testp" || opcode == "copysign";
  if (!is_known || !statement.HasFloatType()) return false;
  Instruction& in = statement.instruction();
  in.type = statement.TakeType();
  in.flushes = statement.Take("ftz");
  if (operation != nullptr) {
    DecodeArithmetic(statement, operation);
  } else if (is_comparison) {
    DecodeCompare(statement);
  } else if (opcode == "testp") {
    in.variant = statement.RequireOneOf(
        {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
    statement.Bind("Ps", Classify);
  } else {
    statement.Bind("dss", CopySign);
  }
  return true;
}

}  // namespace xla_gpu::sim
