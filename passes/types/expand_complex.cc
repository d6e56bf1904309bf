#include "passes/types/expand_complex.h"

#include <utility>
#include <vector>

#include "passes/building.h"
#include "passes/rewrite.h"
#include "passes/types/complex_math.h"
#include "passes/types/retype.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;
using math::Array;

ComplexParts PartsOf(const Array& z) { return {Real(z), Imag(z)}; }

Instruction* Whole(const ComplexParts& z) {
  return Complex(z.real, z.imaginary).instruction();
}

Instruction* ExpandConstant(const Instruction& op) {
  HloBuilder builder(op);
  if (op.shape().is_tuple()) return ConstantsOf(builder, op.literal());
  const Literal& value = op.attrs<ConstantAttrs>().value;
  const ElementType type = PartType(op.shape().type());
  const int64_t count = value.shape().element_count();
  const Literal interleaved = value.Reshaped(Shape(type, {count, 2}));
  std::vector<Instruction*> parts;
  for (int which = 0; which < 2; ++which) {
    Literal part(value.shape().WithType(type));
    for (int64_t i = 0; i < count; ++i) {
      part.SetBits(i, interleaved.GetBits(2 * i + which));
    }
    parts.push_back(builder.Add(kConstant, op.shape().WithType(type), {},
                                ConstantAttrs{std::move(part)}));
  }
  return builder.Add(kComplex, op.shape(), std::move(parts));
}

// The bytes of `z`, in an array of a real type.
Array Interleave(const Array& z) {
  if (z.type() == kC64) {
    return Convert(Bitcast(Real(z), kU32), kU64) |
           Convert(Bitcast(Imag(z), kU32), kU64) << 32;
  }
  // Unlike a concatenate, this needs no branch between neighbouring elements.
  const Dims dims = Join(z.dims(), {2});
  const Array real = Broadcast(Real(z), dims, AllDims(z.rank()));
  return Select(Iota(real, z.rank()) == 0, real,
                Broadcast(Imag(z), dims, AllDims(z.rank())));
}

// The reverse: the parts of the complex array of `shape` that `x` holds.
ComplexParts Separate(const Array& x, const Shape& shape) {
  if (shape.type() == kC64) {
    const Array both = Reinterpret(x, shape.WithType(kU64));
    return {Bitcast(Convert(both, kU32), kF32),
            Bitcast(Convert(both >> 32, kU32), kF32)};
  }
  const Array both = Reinterpret(x, Shape(kF64, Join(shape.dims(), {2})));
  return {Element(both, shape.rank(), 0), Element(both, shape.rank(), 1)};
}

Instruction* ExpandBitcastConvert(Array x, const Shape& to) {
  if (x.type() == to.type()) return x.instruction();
  if (IsComplex(x.type())) x = Interleave(x);
  return IsComplex(to.type()) ? Whole(Separate(x, to))
                              : Reinterpret(x, to).instruction();
}

Instruction* ExpandConvert(const Array& x, ElementType type) {
  const Array real = Convert(Real(x), PartType(type));
  if (!IsComplex(type)) return real.instruction();
  return Whole({real, IsComplex(x.type()) ? Convert(Imag(x), PartType(type))
                                          : Imag(real)});
}

// For a dot or a convolution.
Instruction* ExpandProduct(const Instruction& op, const Array& lhs,
                           const Array& rhs) {
  const ElementType type = op.shape().type();
  const auto product = [&](const Array& x, const Array& y) {
    return x.With(Retyped(op, {PartType(type)}, math::InstructionsOf({x, y})));
  };
  const auto [a, b] = PartsOf(lhs);
  const auto [c, d] = PartsOf(rhs);
  if (!IsComplex(type)) return product(a, c).instruction();
  return Whole({product(a, c) - product(b, d), product(a, d) + product(b, c)});
}

Instruction* Expand(Instruction& op) {
  const Opcode opcode = op.opcode();
  if (IsPlumbing(opcode) || !Touches(op, IsComplex)) return nullptr;
  if (OnlyCopiesElements(opcode)) return OnEachPart(op);
  const std::vector<Array> x = math::OperandsOf(op);
  switch (opcode) {
    case kAbs:
      return Modulus(PartsOf(x[0])).instruction();
    case kBitcastConvert:
      return ExpandBitcastConvert(x[0], op.shape());
    case kClamp:
      return Min(Max(x[0], x[1]), x[2]).instruction();
    case kCompare:
      return CompareParts(op.attrs<CompareAttrs>().direction, PartsOf(x[0]),
                          PartsOf(x[1]))
          .instruction();
    case kComplex:
      return nullptr;
    case kConstant:
      return ExpandConstant(op);
    case kConvert:
      return ExpandConvert(x[0], op.shape().type());
    case kConvolution:
    case kDot:
      return ExpandProduct(op, x[0], x[1]);
    case kImag:
    case kReal:
      if (op.operand(0)->opcode() != kComplex) return nullptr;
      return op.operand(0)->operand(opcode == kReal ? 0 : 1);
    case kIota:
      return HloBuilder(op).Convert(
          Retyped(op, {PartType(op.shape().type())}, {}), op.shape().type());
    default:
      if (!IsElementwise(opcode)) return nullptr;
      return Whole(x.size() == 1
                       ? ApplyToParts(opcode, PartsOf(x[0]))
                       : ApplyToParts(opcode, PartsOf(x[0]), PartsOf(x[1])));
  }
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return RewriteInstructions(module, Expand);
}

}  // namespace

const Pass kExpandComplexPass = {
    "expand-complex", "Compute with the parts of complex arrays", Run};

}  // namespace xla_gpu
