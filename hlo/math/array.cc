#include "hlo/math/array.h"

#include <initializer_list>
#include <limits>

namespace xla_gpu::math {
namespace {

using enum Opcode;

// The first array of the highest rank among `terms`.
const Array& ModelOf(std::initializer_list<const Term*> terms) {
  const Array* model = nullptr;
  for (const Term* term : terms) {
    const Array* array = term->array();
    if (array != nullptr &&
        (model == nullptr || array->rank() > model->rank())) {
      model = array;
    }
  }
  return *model;
}

Array Part(Opcode opcode, const Array& z) {
  Instruction* whole = z.instruction();
  if (whole->opcode() == kComplex) {
    return z.With(whole->operand(opcode == kReal ? 0 : 1));
  }
  return Apply(opcode, z);
}

}  // namespace

Array Term::Like(const Array& model) const {
  return Like(model, model.shape());
}

Array Term::Like(const Array& model, const Shape& shape) const {
  HloBuilder builder = model.builder();
  if (const Array* x = array()) {
    return x->rank() > 0 ? *x : Broadcast(*x, shape.dims(), {});
  }
  const auto* integer = std::get_if<int64_t>(&value_);
  return model.With(builder.Splat(
      integer != nullptr
          ? Literal::IntScalar(shape.type(), *integer)
          : Literal::FloatScalar(shape.type(), std::get<double>(value_)),
      shape.dims()));
}

std::vector<Array> OperandsOf(const Instruction& op) {
  std::vector<Array> operands;
  operands.reserve(op.operand_count());
  for (Instruction* x : op.operands()) operands.emplace_back(HloBuilder(op), x);
  return operands;
}

std::vector<Instruction*> InstructionsOf(const std::vector<Array>& arrays) {
  std::vector<Instruction*> instructions;
  instructions.reserve(arrays.size());
  for (const Array& x : arrays) instructions.push_back(x.instruction());
  return instructions;
}

Array Apply(Opcode opcode, const Array& x) {
  return x.With(x.builder().Unary(opcode, x.instruction()));
}

Array Apply(Opcode opcode, const Term& x, const Term& y) {
  const Array& model = ModelOf({&x, &y});
  Instruction* left = x.Like(model).instruction();
  return model.With(
      model.builder().Binary(opcode, left, y.Like(model).instruction()));
}

Array Compare(Comparison direction, const Term& x, const Term& y) {
  const Array& model = ModelOf({&x, &y});
  Instruction* left = x.Like(model).instruction();
  return model.With(
      model.builder().Compare(direction, left, y.Like(model).instruction()));
}

Array Select(const Array& condition, const Term& on_true,
             const Term& on_false) {
  const Array& model = ModelOf({&on_true, &on_false});
  const Shape shape(model.type(),
                    (model.rank() > 0 ? model : condition).dims());
  const auto spread = [&](const Term& x) {
    return x.Like(model, shape).instruction();
  };
  return model.With(model.builder().Add(
      kSelect, shape, {spread(condition), spread(on_true), spread(on_false)}));
}

Array operator+(const Term& x, const Term& y) { return Apply(kAdd, x, y); }
Array operator-(const Term& x, const Term& y) { return Apply(kSubtract, x, y); }
Array operator*(const Term& x, const Term& y) { return Apply(kMultiply, x, y); }
Array operator/(const Term& x, const Term& y) { return Apply(kDivide, x, y); }
Array operator%(const Term& x, const Term& y) {
  return Apply(kRemainder, x, y);
}
Array operator&(const Term& x, const Term& y) { return Apply(kAnd, x, y); }
Array operator|(const Term& x, const Term& y) { return Apply(kOr, x, y); }
Array operator^(const Term& x, const Term& y) { return Apply(kXor, x, y); }
Array operator<<(const Term& x, const Term& y) {
  return Apply(kShiftLeft, x, y);
}
Array operator>>(const Array& x, const Term& y) {
  return Apply(
      IsSignedInteger(x.type()) ? kShiftRightArithmetic : kShiftRightLogical, x,
      y);
}
Array operator-(const Array& x) { return Apply(kNegate, x); }
Array operator~(const Array& x) { return Apply(kNot, x); }

Array operator==(const Array& x, const Term& y) {
  return Compare(Comparison::kEq, x, y);
}
Array operator!=(const Array& x, const Term& y) {
  return Compare(Comparison::kNe, x, y);
}
Array operator<(const Array& x, const Term& y) {
  return Compare(Comparison::kLt, x, y);
}
Array operator<=(const Array& x, const Term& y) {
  return Compare(Comparison::kLe, x, y);
}
Array operator>(const Array& x, const Term& y) {
  return Compare(Comparison::kGt, x, y);
}
Array operator>=(const Array& x, const Term& y) {
  return Compare(Comparison::kGe, x, y);
}

Array Min(const Term& x, const Term& y) { return Apply(kMinimum, x, y); }
Array Max(const Term& x, const Term& y) { return Apply(kMaximum, x, y); }
Array Abs(const Array& x) { return Apply(kAbs, x); }
Array Sqrt(const Array& x) { return Apply(kSqrt, x); }
Array Exp(const Array& x) { return Apply(kExponential, x); }
Array Log(const Array& x) { return Apply(kLog, x); }
Array Sin(const Array& x) { return Apply(kSine, x); }
Array Cos(const Array& x) { return Apply(kCosine, x); }

Array IsNan(const Array& x) { return Compare(Comparison::kNe, x, x); }
Array IsInfinite(const Array& x) {
  return Abs(x) == std::numeric_limits<double>::infinity();
}
Array IsFinite(const Array& x) { return Apply(kIsFinite, x); }

Array CopySign(const Term& magnitude, const Array& sign) {
  const Array size = Abs(magnitude.Like(sign));
  const Array bits = Bitcast(sign, IntegerType(BitWidth(sign.type()), true));
  return Select(bits < 0, -size, size);
}

Array Real(const Array& z) { return IsComplex(z.type()) ? Part(kReal, z) : z; }
Array Imag(const Array& z) {
  return IsComplex(z.type()) ? Part(kImag, z) : Term(0).Like(z);
}
Array Conj(const Array& z) {
  if (!IsComplex(z.type())) return z;
  const Array real = Real(z);
  return Complex(real, -Imag(z));
}
Array Complex(const Term& real, const Term& imaginary) {
  return Apply(kComplex, real, imaginary);
}

Array Convert(const Array& x, ElementType type) {
  return x.With(x.builder().Convert(x.instruction(), type));
}

Array Bitcast(const Array& x, ElementType type) {
  if (x.type() == type) return x;
  return x.With(x.builder().Add(kBitcastConvert, x.shape().WithType(type),
                                {x.instruction()}));
}

Array Reinterpret(const Array& x, const Shape& shape) {
  const int from = BitWidth(x.type());
  const int to = BitWidth(shape.type());
  if (from == to) return Bitcast(Reshape(x, shape.dims()), shape.type());
  const Array source =
      from > to ? x : Reshape(x, Join(shape.dims(), {to / from}));
  const Dims dims = from > to ? Join(x.dims(), {from / to}) : shape.dims();
  return Reshape(
      x.With(x.builder().Add(kBitcastConvert, Shape(shape.type(), dims),
                             {source.instruction()})),
      shape.dims());
}

ElementType BitsType(ElementType type) {
  switch (const int bits = BitWidth(type)) {
    case 1:
      return ElementType::kU1;
    case 2:
      return ElementType::kU2;
    case 4:
      return ElementType::kU4;
    default:
      return IntegerType(bits, /*is_signed=*/false);
  }
}

Array Reshape(const Array& x, const Dims& dims) {
  return x.With(x.builder().Reshape(x.instruction(), dims));
}

Array Transpose(const Array& x, const Dims& permutation) {
  return x.With(x.builder().Transpose(x.instruction(), permutation));
}

Array Broadcast(const Array& x, const Dims& dims, const Dims& mapping) {
  return x.With(x.builder().Broadcast(x.instruction(), dims, mapping));
}

Array Slice(const Array& x, int64_t dimension, int64_t start, int64_t limit) {
  return x.With(
      x.builder().SliceInDim(x.instruction(), dimension, start, limit));
}

Array Concatenate(const std::vector<Array>& parts, int64_t dimension) {
  return parts[0].With(
      parts[0].builder().Concatenate(InstructionsOf(parts), dimension));
}

Array Reverse(const Array& x, int64_t dimension) {
  return x.With(x.builder().Add(kReverse, x.shape(), {x.instruction()},
                                DimensionsAttrs{{dimension}}));
}

Array Pad(const Array& x, int64_t dimension, int64_t low, int64_t high) {
  if (low == 0 && high == 0) return x;
  HloBuilder builder = x.builder();
  std::vector<Padding> padding(x.rank());
  padding[dimension] = {low, high};
  return x.With(builder.Pad(x.instruction(),
                            builder.Zeros(Shape::Scalar(x.type())), padding));
}

Array Element(const Array& x, int64_t dimension, int64_t index) {
  return Reshape(Slice(x, dimension, index, index + 1),
                 Pick(x.dims(), OtherDims(x.rank(), {dimension})));
}

Array Iota(const Array& model, int64_t dimension, ElementType type) {
  return model.With(
      model.builder().Iota(model.shape().WithType(type), dimension));
}

Array Reduce(Opcode opcode, const Array& x, double init,
             const Dims& dimensions) {
  HloBuilder builder = x.builder();
  return x.With(
      builder.Reduce({x.instruction()},
                     {builder.Constant(Literal::FloatScalar(x.type(), init))},
                     dimensions, builder.BinaryComputation(opcode, x.type())));
}

Array Sum(const Array& x, const Dims& dimensions) {
  return Reduce(kAdd, x, 0, dimensions);
}

}  // namespace xla_gpu::math
