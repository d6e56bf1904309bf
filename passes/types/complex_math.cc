// The inverse functions follow Kahan, "Branch cuts for complex elementary
// functions", and division follows Smith.

#include "passes/types/complex_math.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "base/float_codec.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;
using math::Array;
using math::Term;
using Z = ComplexParts;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int Digits(const Array& x) { return FormatOf(x.type()).mantissa_bits + 1; }
double Epsilon(const Array& x) { return std::ldexp(1, -Digits(x)); }
Array Number(double value, const Array& like) { return Term(value).Like(like); }
Array Atan2(const Array& y, const Array& x) { return Apply(kAtan2, y, x); }

Z Choose(const Array& condition, const Z& z, const Z& w) {
  return {Select(condition, z.real, w.real),
          Select(condition, z.imaginary, w.imaginary)};
}
Z Constant(double value, const Z& like) {
  return {Number(value, like.real), Number(0, like.real)};
}
Z Scale(const Z& z, const Term& by) { return {z.real * by, z.imaginary * by}; }
Z Negate(const Z& z) { return {-z.real, -z.imaginary}; }
Z TimesI(const Z& z) { return {-z.imaginary, z.real}; }
Z OverI(const Z& z) { return {z.imaginary, -z.real}; }
Z Swap(const Z& z) { return {z.imaginary, z.real}; }
Z ConvertParts(const Z& z, ElementType type) {
  return {Convert(z.real, type), Convert(z.imaginary, type)};
}

Array IsZero(const Z& z) { return (z.real == 0) & (z.imaginary == 0); }
Array HasNan(const Z& z) { return IsNan(z.real) | IsNan(z.imaginary); }
Array HasInfinity(const Z& z) {
  return IsInfinite(z.real) | IsInfinite(z.imaginary);
}
Array LargerPart(const Z& z) { return Max(Abs(z.real), Abs(z.imaginary)); }

Z Add(const Z& z, const Z& w) {
  return {z.real + w.real, z.imaginary + w.imaginary};
}

Z Multiply(const Z& z, const Z& w) {
  return {z.real * w.real - z.imaginary * w.imaginary,
          z.real * w.imaginary + z.imaginary * w.real};
}

// Where the quotient came out as two NaNs, recovers what C says it should be.
Z RecoverQuotient(const Z& quotient, const Z& z, const Z& w) {
  const Array z_is_infinite = HasInfinity(z);
  const Array w_is_infinite = HasInfinity(w);
  // An infinite number is replaced by its direction.
  const auto tame = [](const Array& is_infinite, const Z& v) {
    const auto unit = [](const Array& x) {
      return CopySign(Convert(IsInfinite(x), x.type()), x);
    };
    return Choose(is_infinite, {unit(v.real), unit(v.imaginary)}, v);
  };
  const Z divisor = tame(w_is_infinite, w);
  // Halved, since this too must not overflow.
  const Z direction = Multiply(tame(z_is_infinite, Scale(z, 0.5)),
                               {divisor.real, -divisor.imaginary});
  const Z limit = Choose(
      IsZero(w), Scale(z, CopySign(kInfinity, w.real)),
      Scale(direction, Select(z_is_infinite, Number(kInfinity, z.real), 0)));
  return Choose(IsNan(quotient.real) & IsNan(quotient.imaginary) &
                    (IsZero(w) | (z_is_infinite ^ w_is_infinite)),
                limit, quotient);
}

Z Divide(const Z& z, const Z& w) {
  // Halving keeps the sums below finite.
  const auto room = [](const Z& v) {
    return Select(LargerPart(v) > LargestFinite(v.real.type()) / 2,
                  Number(0.5, v.real), 1);
  };
  const Array z_scale = room(z);
  const Array w_scale = room(w);
  // Turning both by a right angle makes the divisor's real part the larger.
  const Array turns = Abs(w.real) < Abs(w.imaginary);
  const auto [a, b] = Scale(Choose(turns, OverI(z), z), z_scale);
  const auto [c, d] = Scale(Choose(turns, OverI(w), w), w_scale);
  const Array ratio = d / c;
  const Array divisor = c + d * ratio;
  return RecoverQuotient(
      Scale({(a + b * ratio) / divisor, (b - a * ratio) / divisor},
            w_scale / z_scale),
      z, w);
}

// A number times an even power of two that keeps its squares in range.
struct Scaled {
  explicit Scaled(const Z& original)
      : scale(ScaleFor(LargerPart(original))),
        z(Scale(original, scale)),
        modulus(Select(HasInfinity(original), kInfinity,
                       Sqrt(z.real * z.real + z.imaginary * z.imaginary))) {}

  static Array ScaleFor(const Array& size) {
    const int safe = FormatOf(size.type()).bias / 3;
    const double factor = std::ldexp(1, 2 * (safe + 2));
    return Select(size > std::ldexp(1, safe), 1 / factor,
                  Select(size < std::ldexp(1, -safe), factor, Number(1, size)));
  }

  Array scale;
  Z z;
  Array modulus;
};

Z Sign(const Z& z) {
  const Scaled scaled(z);
  // Scaling down comes last, or the smaller part could underflow.
  const auto part = [&](const Array& x) {
    return x * Max(scaled.scale, 1) / scaled.modulus * Min(scaled.scale, 1);
  };
  return Choose(IsZero(z), z, {part(z.real), part(z.imaginary)});
}

Z SquareRoot(const Z& z) {
  const auto& [x, y] = z;
  const Scaled scaled(z);
  const Array larger =
      Sqrt((Abs(scaled.z.real) + scaled.modulus) * 0.5) / Sqrt(scaled.scale);
  const Array smaller = Select(larger == 0, 0, Abs(y) / (2 * larger));
  return Choose(IsInfinite(y), {Number(kInfinity, x), y},
                {Select(x < 0, smaller, larger),
                 CopySign(Select(x < 0, larger, smaller), y)});
}

// A rounded result, and exactly what the rounding lost.
using Exact = std::pair<Array, Array>;

Exact ExactSum(const Array& x, const Array& y) {
  const Array sum = x + y;
  const Array from_y = sum - x;
  return {sum, (x - (sum - from_y)) + (y - from_y)};
}

Exact ExactSquare(const Array& x) {
  const Array spread = x * (std::ldexp(1, (Digits(x) + 1) / 2) + 1);
  const Array high = spread - (spread - x);
  const Array low = x - high;
  const Array square = x * x;
  return {square, ((high * high - square) + 2 * high * low) + low * low};
}

// |z|^2 + `addend`, accurate even if they nearly cancel.
Array NormPlus(const Z& z, const Array& addend) {
  const auto [xx, xx_lost] = ExactSquare(z.real);
  const auto [yy, yy_lost] = ExactSquare(z.imaginary);
  const auto [partial, partial_lost] = ExactSum(addend, xx);
  const auto [sum, sum_lost] = ExactSum(partial, yy);
  return sum + ((xx_lost + yy_lost) + (partial_lost + sum_lost));
}

// log |z|, given `excess` = |z|^2 - 1 for use near the unit circle.
Array LogModulus(const Z& z, const Array& excess) {
  const Array larger = LargerPart(z);
  const Array smaller = Min(Abs(z.real), Abs(z.imaginary));
  const Array ratio = Select(smaller == larger, 1, smaller / larger);
  const Array is_near = (excess > -0.5) & (excess < 3);
  const Array log =
      Select(is_near, 0, Log(larger)) +
      0.5 * Apply(kLogPlusOne, Select(is_near, excess, ratio * ratio));
  return Select(HasInfinity(z), kInfinity, log);
}

Z Logarithm(const Z& z) {
  return {LogModulus(z, NormPlus(z, Number(-1, z.real))),
          Atan2(z.imaginary, z.real)};
}

Z LogPlusOne(const Z& z) {
  const Z w = {z.real + 1, z.imaginary};
  return {LogModulus(w, NormPlus(z, 2 * z.real)), Atan2(w.imaginary, w.real)};
}

// Above this, e^x may overflow though its product with a sine does not.
Array IsHugeExponent(const Array& x) {
  return x > std::floor(std::log(LargestFinite(x.type())));
}

// `first * second * factor`, where a zero factor outweighs infinities.
Array Amplify(const Array& factor, const Array& first, const Array& second) {
  return Select(factor == 0, CopySign(1, first) * factor,
                first * factor * second);
}

// The number of modulus `first * second`.
Z Polar(const Array& first, const Array& second, const Array& angle) {
  return {first * Cos(angle) * second, Amplify(Sin(angle), first, second)};
}

Z Exponential(const Z& z) {
  const Array is_huge = IsHugeExponent(z.real);
  const Array factor = Exp(Select(is_huge, 0.5 * z.real, z.real));
  return Polar(factor, Select(is_huge, factor, 1), z.imaginary);
}

Z ExponentialMinusOne(const Z& z) {
  const auto& [x, y] = z;
  const Z whole = Exponential(z);
  const Array half_sine = Sin(0.5 * y);
  const Array near_zero =
      Apply(kExponentialMinusOne, x) * Cos(y) - 2 * half_sine * half_sine;
  return {Select(Abs(x) < 1, near_zero, whole.real - 1), whole.imaginary};
}

// sinh or cosh.
Z Hyperbolic(Opcode opcode, const Z& z) {
  const auto& [x, y] = z;
  const Array is_huge = IsHugeExponent(Abs(x));
  const Array root = Exp(0.5 * Abs(x));
  const Array sinh = Select(is_huge, CopySign(0.5 * root, x), Apply(kSinh, x));
  const Array cosh = Select(is_huge, 0.5 * root, Apply(kCosh, x));
  const Array rest = Select(is_huge, root, 1);
  return {(opcode == kSinh ? sinh : cosh) * Cos(y) * rest,
          Amplify(Sin(y), opcode == kSinh ? cosh : sinh, rest)};
}

Z Tanh(const Z& z) {
  const auto& [x, y] = z;
  const Array sinh = Apply(kSinh, x);
  const Array cos = Cos(y);
  const Array sin_cos = Sin(y) * cos;
  const Array divisor = sinh * sinh + cos * cos;
  const Z moderate = {sinh * Apply(kCosh, x) / divisor,
                      Select(y == 0, y, sin_cos / divisor)};
  const Array decay = Exp(-Abs(x));
  const Array is_defined = IsFinite(y) | IsInfinite(x);
  const Z saturated = {
      CopySign(1, x),
      Select(IsFinite(y), 4 * sin_cos * decay * decay, CopySign(0, y))};
  return Choose(is_defined & (Abs(x) > Digits(x) / 2), saturated, moderate);
}

// What asin, acos and acosh share: asin z is the angle whose tangent is
// x / `leg`, plus i `height`, which has the sign of y.
struct Arc {
  Array leg;
  Array height;
};

Arc ArcOf(const Z& z) {
  const Array x = Abs(z.real);
  const Array y = Abs(z.imaginary);
  const Z below = SquareRoot({1 - x, y});
  const Z above = SquareRoot({1 + x, y});
  const Array leg = below.real * above.real + below.imaginary * above.imaginary;
  const Array height = Apply(
      kAsinh, below.real * above.imaginary + below.imaginary * above.real);
  const Array is_far = HasInfinity(z) | (LargerPart(z) > 1 / Epsilon(x));
  const Array log = LogModulus(z, Number(kNan, x)) + std::numbers::ln2;
  // On the imaginary axis the angle is 0, even if y is NaN.
  return {Select(x == 0, 1, Select(is_far, y, leg)),
          Select(is_far, log, height)};
}

Z Inverse(Opcode opcode, const Z& z) {
  const auto& [x, y] = z;
  const auto [leg, height] = ArcOf(z);
  if (opcode == kAsin) return {Atan2(x, leg), CopySign(height, y)};
  if (opcode == kAcos) return {Atan2(leg, x), -CopySign(height, y)};
  return {height, CopySign(Atan2(leg, x), y)};
}

Z Atanh(const Z& z) {
  const Array x = Abs(z.real);
  const Array& y = z.imaginary;
  const Array gap = 1 - x;
  // Beside the pole, y squared may underflow.
  const Array real = Select(
      (x == 1) & (Abs(y) < Epsilon(x)), 0.5 * (std::numbers::ln2 - Log(Abs(y))),
      0.25 * Apply(kLogPlusOne, 4 * x / (gap * gap + y * y)));
  const Z moderate = {Select(x == 0, x, real),
                      0.5 * Atan2(2 * y, gap * (1 + x) - y * y)};
  const Scaled scaled(z);
  const Z far = {Select(HasInfinity(z), 0,
                        Abs(scaled.z.real) / scaled.modulus / scaled.modulus *
                            scaled.scale),
                 Select(IsNan(y), y, CopySign(std::numbers::pi / 2, y))};
  const Z result =
      Choose(HasInfinity(z) | (LargerPart(z) > 1 / Epsilon(x)), far, moderate);
  return {CopySign(result.real, z.real), result.imaginary};
}

Z Power(const Z& z, const Z& w) {
  const Z log = Logarithm(z);
  const Z exponent = Multiply(w, log);
  const Array is_real = w.imaginary == 0;
  const Z power = Polar(
      Select(is_real, Apply(kPower, Modulus(z), w.real), Exp(exponent.real)),
      Number(1, z.real),
      Select(is_real, w.real * log.imaginary, exponent.imaginary));
  return Choose(IsZero(w) | ((z.real == 1) & (z.imaginary == 0)),
                Constant(1, z),
                Choose(IsZero(z) & (w.real > 0), Constant(0, z), power));
}

// These chain so many roundings, or amplify them so, that f32 would lose
// digits.
bool NeedsF64(Opcode opcode, const Z& z) {
  constexpr Opcode kLong[] = {kAcos, kAcosh, kAsin, kAsinh, kAtan2, kPower};
  return z.real.type() == kF32 && std::ranges::count(kLong, opcode) != 0;
}

// NaN wins.
Z Extreme(Comparison direction, const Z& z, const Z& w) {
  return Choose(HasNan(z) | (~HasNan(w) & CompareParts(direction, z, w)), z, w);
}

}  // namespace

Array Modulus(const Z& z) {
  const Scaled scaled(z);
  return scaled.modulus / scaled.scale;
}

Z ApplyToParts(Opcode opcode, const Z& z) {
  if (NeedsF64(opcode, z)) {
    return ConvertParts(ApplyToParts(opcode, ConvertParts(z, kF64)), kF32);
  }
  switch (opcode) {
    case kAcos:
    case kAcosh:
    case kAsin:
      return Inverse(opcode, z);
    case kAsinh:
      return Swap(Inverse(kAsin, Swap(z)));
    case kAtanh:
      return Atanh(z);
    case kCbrt: {
      const Scaled scaled(z);
      return Polar(Apply(kCbrt, scaled.modulus), 1 / Apply(kCbrt, scaled.scale),
                   Atan2(z.imaginary, z.real) / 3);
    }
    case kCosh:
    case kSinh:
      return Hyperbolic(opcode, z);
    case kCosine:
      return Hyperbolic(kCosh, TimesI(z));
    case kExponential:
      return Exponential(z);
    case kExponentialMinusOne:
      return ExponentialMinusOne(z);
    case kLog:
      return Logarithm(z);
    case kLogPlusOne:
      return LogPlusOne(z);
    case kLogistic: {
      const Z decay = Exponential(Negate(z));
      return Divide(Constant(1, z), {1 + decay.real, decay.imaginary});
    }
    case kRsqrt:
      return Divide(Constant(1, z), SquareRoot(z));
    case kSign:
      return Sign(z);
    case kSine:
      return OverI(Hyperbolic(kSinh, TimesI(z)));
    case kSqrt:
      return SquareRoot(z);
    case kTan:
      return OverI(Tanh(TimesI(z)));
    case kTanh:
      return Tanh(z);
    default:
      return {Apply(opcode, z.real), Apply(opcode, z.imaginary)};
  }
}

Z ApplyToParts(Opcode opcode, const Z& z, const Z& w) {
  if (NeedsF64(opcode, z)) {
    return ConvertParts(
        ApplyToParts(opcode, ConvertParts(z, kF64), ConvertParts(w, kF64)),
        kF32);
  }
  switch (opcode) {
    case kAtan2:
      return OverI(Logarithm(Divide(
          Add(w, TimesI(z)), SquareRoot(Add(Multiply(w, w), Multiply(z, z))))));
    case kDivide:
      return Divide(z, w);
    case kMaximum:
      return Extreme(Comparison::kGe, z, w);
    case kMinimum:
      return Extreme(Comparison::kLe, z, w);
    case kMultiply:
      return Multiply(z, w);
    case kPower:
      return Power(z, w);
    default:
      return {Apply(opcode, z.real, w.real),
              Apply(opcode, z.imaginary, w.imaginary)};
  }
}

Array CompareParts(Comparison direction, const Z& z, const Z& w) {
  return Select(z.real == w.real, Compare(direction, z.imaginary, w.imaginary),
                Compare(direction, z.real, w.real));
}

}  // namespace xla_gpu
