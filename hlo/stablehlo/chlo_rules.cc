// The rules for CHLO, the operations that frameworks build StableHLO from.

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/math/array.h"
#include "hlo/require.h"
#include "hlo/stablehlo/rules.h"
#include "hlo/stablehlo/special_functions.h"

namespace xla_gpu::stablehlo {
namespace {

using math::Apply;
using math::Array;
using enum Opcode;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The operands, all in the dimensions of the result. One of lower rank takes
// the `broadcast_dimensions`, or else the last ones.
absl::StatusOr<Values> Broadcasted(Site& site) {
  const Dims dims = site.shape().dims();
  Values operands = site.operands();
  for (Instruction*& operand : operands) {
    const Shape& shape = operand->shape();
    if (shape.is_array() && shape.dims() == dims) continue;
    Dims mapping = AllDims(shape.rank());
    for (int64_t& d : mapping) d += std::ssize(dims) - shape.rank();
    if (shape.rank() < std::ssize(dims)) {
      mapping = site.Integers("broadcast_dimensions", mapping);
    }
    ASSIGN_OR_RETURN(operand, BroadcastInDim(site, operand, dims, mapping));
  }
  return operands;
}

absl::StatusOr<Values> BroadcastFirst(Site& site) {
  ASSIGN_OR_RETURN(Values operands, Broadcasted(site));
  return site.Finish(site.opcode(), std::move(operands),
                     site.opcode() == kCompare
                         ? Attributes(ReadComparison(site))
                         : Attributes());
}

// What a formula takes, and what it is computed in.
enum class Domain : uint8_t {
  kFloats,   // As they are.
  kWidened,  // Floats, as f32 if they are narrower.
  kNumbers,
};

absl::StatusOr<std::vector<Array>> ArgumentsOf(Site& site, Domain domain) {
  ASSIGN_OR_RETURN(const Values operands, Broadcasted(site));
  const ElementType type = operands[0]->shape().type();
  REQUIRE(IsFloat(type) ||
              (domain == Domain::kNumbers && type != ElementType::kPred),
          "it is not defined for ", ElementTypeName(type),
          ". Convert the operands first.");
  std::vector<Array> arguments;
  for (Instruction* operand : operands) {
    REQUIRE(operand->shape().type() == type,
            "its operands must have the same element type.");
    const Array x(site.builder(), operand);
    arguments.push_back(
        domain == Domain::kWidened ? Convert(x, AccumulatorType(type)) : x);
  }
  return arguments;
}

template <auto Formula, Domain domain = Domain::kWidened>
absl::StatusOr<Values> Expand(Site& site) {
  ASSIGN_OR_RETURN(const std::vector<Array> x, ArgumentsOf(site, domain));
  Array result = x[0];
  if constexpr (requires { Formula(x[0]); }) {
    result = Formula(x[0]);
  } else {
    result = Formula(x[0], x[1]);
  }
  if (domain == Domain::kWidened) {
    result = Convert(result, site.operand()->shape().type());
  }
  return Values{result.instruction()};
}

Array Atan(const Array& z) {
  if (!IsComplex(z.type())) return Apply(kAtan2, z, 1);
  // -i atanh(i z)
  const Array turned = Apply(kAtanh, Complex(-Imag(z), Real(z)));
  return Complex(Imag(turned), -Real(turned));
}

Array Square(const Array& z) {
  if (!IsComplex(z.type())) return z * z;
  // Factored, the real part neither cancels nor overflows early.
  const Array x = Real(z);
  const Array y = Imag(z);
  return Complex(Select(IsFinite(x) & (Abs(x) == Abs(y)), 0, (x - y) * (x + y)),
                 2 * (x * y));
}

// In a type without infinities, the constant is NaN and equals nothing.
Array IsPositiveInfinity(const Array& x) { return x == kInfinity; }
Array IsNegativeInfinity(const Array& x) { return x == -kInfinity; }
Array IsEitherInfinity(const Array& x) { return Abs(x) == kInfinity; }

// The bits of a float are a sign and a magnitude, and neighbours differ by one.
Array NextAfter(const Array& x, const Array& toward) {
  const ElementType bits_type = math::BitsType(x.type());
  const Array bits = Bitcast(x, bits_type);
  const Array toward_bits = Bitcast(toward, bits_type);
  const auto sign_bit =
      static_cast<int64_t>(uint64_t{1} << (BitWidth(x.type()) - 1));
  const int64_t magnitude_bits = ~sign_bit;
  const Array magnitude = bits & magnitude_bits;
  const Array toward_magnitude = toward_bits & magnitude_bits;
  const Array shrinks =
      (magnitude > toward_magnitude) | (((bits ^ toward_bits) & sign_bit) != 0);
  const Array from_zero =
      Select(toward_magnitude == 0, toward_bits, (toward_bits & sign_bit) | 1);
  Array next =
      Select(magnitude == 0, from_zero, Select(shrinks, bits - 1, bits + 1));
  if (FormatOf(x.type()).specials ==
      FloatFormat::Specials::kNanIsNegativeZero) {
    next = Select(next == sign_bit, 0, next);
  }
  next = Select(bits == toward_bits, toward_bits, next);
  return Select(IsNan(x) | IsNan(toward),
                std::numeric_limits<double>::quiet_NaN(),
                Bitcast(next, x.type()));
}

absl::StatusOr<Values> TopK(Site& site) {
  return site.Finish(
      TopKAttrs{site.Integer("k"), site.Integer("largest", 1) != 0});
}

absl::StatusOr<Values> ConstantLike(Site& site) {
  const Attribute* value = site.Find("value");
  const Shape shape = site.shape();
  Literal scalar =
      value != nullptr && value->kind == Attribute::Kind::kFloat
          ? Literal::FloatScalar(shape.type(), value->number)
          : Literal::IntScalar(shape.type(), site.Integer("value"));
  return Values{site.builder().Splat(std::move(scalar), shape.dims())};
}

constexpr Rule Broadcasting(std::string_view name, Opcode opcode) {
  return {name, BroadcastFirst, 2, opcode};
}

constexpr Rule kRules[] = {
    {"chlo.acos", TranslateDirectly, 1, kAcos},
    {"chlo.acosh", TranslateDirectly, 1, kAcosh},
    {"chlo.asin", TranslateDirectly, 1, kAsin},
    {"chlo.asinh", TranslateDirectly, 1, kAsinh},
    {"chlo.atan", Expand<Atan, Domain::kNumbers>},
    {"chlo.atanh", TranslateDirectly, 1, kAtanh},
    {"chlo.bessel_i1e", Expand<BesselI1e>},
    Broadcasting("chlo.broadcast_add", kAdd),
    Broadcasting("chlo.broadcast_and", kAnd),
    Broadcasting("chlo.broadcast_atan2", kAtan2),
    Broadcasting("chlo.broadcast_compare", kCompare),
    Broadcasting("chlo.broadcast_complex", kComplex),
    Broadcasting("chlo.broadcast_divide", kDivide),
    Broadcasting("chlo.broadcast_maximum", kMaximum),
    Broadcasting("chlo.broadcast_minimum", kMinimum),
    Broadcasting("chlo.broadcast_multiply", kMultiply),
    {"chlo.broadcast_next_after", Expand<NextAfter, Domain::kFloats>, 2},
    Broadcasting("chlo.broadcast_or", kOr),
    {"chlo.broadcast_polygamma", Expand<Polygamma>, 2},
    Broadcasting("chlo.broadcast_power", kPower),
    Broadcasting("chlo.broadcast_remainder", kRemainder),
    {"chlo.broadcast_select", BroadcastFirst, 3, kSelect},
    Broadcasting("chlo.broadcast_shift_left", kShiftLeft),
    Broadcasting("chlo.broadcast_shift_right_arithmetic",
                 kShiftRightArithmetic),
    Broadcasting("chlo.broadcast_shift_right_logical", kShiftRightLogical),
    Broadcasting("chlo.broadcast_subtract", kSubtract),
    Broadcasting("chlo.broadcast_xor", kXor),
    {"chlo.broadcast_zeta", Expand<Zeta>, 2},
    {"chlo.conj", Expand<math::Conj, Domain::kNumbers>},
    {"chlo.constant", nullptr, 0},
    {"chlo.constant_like", ConstantLike},
    {"chlo.cosh", TranslateDirectly, 1, kCosh},
    {"chlo.digamma", Expand<Digamma>},
    {"chlo.erf", TranslateDirectly, 1, kErf},
    {"chlo.erf_inv", Expand<ErfInv>},
    {"chlo.erfc", Expand<Erfc>},
    {"chlo.is_inf", Expand<IsEitherInfinity, Domain::kFloats>},
    {"chlo.is_neg_inf", Expand<IsNegativeInfinity, Domain::kFloats>},
    {"chlo.is_pos_inf", Expand<IsPositiveInfinity, Domain::kFloats>},
    {"chlo.lgamma", Expand<Lgamma>},
    {"chlo.mulhi", TranslateDirectly, 2, kMulhi},
    {"chlo.next_after", Expand<NextAfter, Domain::kFloats>, 2},
    {"chlo.polygamma", Expand<Polygamma>, 2},
    {"chlo.ragged_dot", TranslateDirectly, 3, kRaggedDot},
    {"chlo.sinh", TranslateDirectly, 1, kSinh},
    {"chlo.square", Expand<Square, Domain::kNumbers>},
    {"chlo.tan", TranslateDirectly, 1, kTan},
    {"chlo.top_k", TopK, 1, kTopK, 2},
    {"chlo.zeta", Expand<Zeta>, 2},
};

}  // namespace

std::span<const Rule> ChloRules() { return kRules; }

}  // namespace xla_gpu::stablehlo
