#include "tests/random_program/scope.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/float_codec.h"
#include "base/integer_math.h"

namespace xla_gpu::random_program {

using enum ElementType;

std::vector<Instruction*> InstructionsOf(const std::vector<Value>& values) {
  std::vector<Instruction*> instructions(values.size());
  std::ranges::transform(values, instructions.begin(), &Value::x);
  return instructions;
}

std::vector<double> BoundsOf(const std::vector<Value>& values) {
  std::vector<double> bounds(values.size());
  std::ranges::transform(values, bounds.begin(), &Value::bound);
  return bounds;
}

std::vector<Shape> ShapesOf(const std::vector<Value>& values) {
  std::vector<Shape> shapes(values.size());
  std::ranges::transform(values, shapes.begin(), &Value::shape);
  return shapes;
}

Shape OneOrTuple(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? shapes[0] : Shape::Tuple(std::move(shapes));
}

double ExactLimit(ElementType type) {
  if (!Rounds(type)) return kUnbounded;
  if (type == kF4E2M1FN) return 4;
  return std::min(std::ldexp(2, FormatOf(PartType(type)).mantissa_bits),
                  std::floor(LargestFinite(PartType(type))));
}

Scope::Scope(Module& module, Dice& dice, Repertoire repertoire,
             std::string_view name, int depth)
    : dice_(&dice),
      repertoire_(repertoire),
      computation_(module.AddComputation(name)),
      builder_(*computation_, {}),
      depth_(depth) {}

Scope Scope::Nested(std::string_view name) const {
  return Scope(*computation_->parent(), *dice_, repertoire_, name, depth_ + 1);
}

Value Scope::Keep(Instruction* x, double bound) {
  return values_.emplace_back(Value{x, bound});
}

void Scope::KeepForNextStep(Instruction* x, double bound) {
  Keep(x, bound);
  insists_on_last_ = true;
}

void Scope::KeepAll(Instruction* x, const std::vector<double>& bounds) {
  const std::vector<Instruction*> leaves = builder_.Leaves(x);
  for (size_t i = 0; i < leaves.size(); ++i) Keep(leaves[i], bounds[i]);
}

void Scope::KeepInexact(Instruction* x, Leeway leeway) {
  inexact_.push_back({x, leeway});
}

Computation* Scope::Finish(Instruction* root) {
  computation_->set_root(root);
  return computation_;
}

Value Scope::Fresh(const Shape& shape) {
  const ElementType type = shape.type();
  const bool wild = dice_->Chance(Rounds(type) ? 25 : 50);
  const double bound = wild ? kUnbounded : kSmallBound;
  const bool special = !wild && Rounds(type) && ChanceIfFull(60);
  if (depth_ == 0 && dice_->Chance(80)) {
    const std::string_view name = wild      ? kWildPrefix
                                  : special ? kSpecialPrefix
                                            : "small";
    return {computation_->AddParameter(shape, std::string(name)), bound};
  }
  if (shape.rank() > 0 && type != kPred && dice_->Chance(35)) {
    const int64_t d = dice_->Between(0, shape.rank() - 1);
    if (shape.dim(d) <= ExactLimit(type)) {
      return {builder_.Iota(shape, d),
              Rounds(type) ? shape.dim(d) : kUnbounded};
    }
  }
  // Constant along some dimensions, so that the text stays short.
  constexpr int64_t kMaxWritten = 300;
  Dims varying = AllDims(shape.rank());
  while (!varying.empty() &&
         (Product(Pick(shape.dims(), varying)) > kMaxWritten ||
          dice_->Chance(25))) {
    varying.erase(varying.begin() + dice_->Between(0, varying.size() - 1));
  }
  const Shape written(type, Pick(shape.dims(), varying));
  Instruction* constant = builder_.Constant(wild      ? dice_->Wild(written)
                                            : special ? dice_->Special(written)
                                                      : dice_->Small(written));
  return {builder_.Broadcast(constant, shape.dims(), varying), bound};
}

Value Scope::Recent() {
  const int64_t last = values_.size() - 1;
  return values_[dice_->Chance(55) ? last : dice_->Between(0, last)];
}

Value Scope::Any(int64_t min_rank) {
  if (std::exchange(insists_on_last_, false) &&
      values_.back().rank() >= min_rank) {
    return values_.back();
  }
  for (int attempt = 0; attempt < 3 && !values_.empty() && dice_->Chance(94);
       ++attempt) {
    // Or one empty array or scalar would soon make all later ones so.
    const Value value = Recent();
    if (value.rank() >= min_rank &&
        (value.shape().element_count() > 1 || dice_->Chance(35))) {
      return value;
    }
  }
  const int64_t rank =
      std::max<int64_t>(min_rank, dice_->OneOf({0, 1, 1, 2, 2, 2, 2, 3, 3, 4}));
  const Value value = Fresh(Shape(dice_->Type(), dice_->Sizes(rank)));
  return Keep(value.x, value.bound);
}

Value Scope::Shaped(ElementType type, const Dims& dims) {
  const int64_t count = Product(dims);
  for (int attempt = 0; attempt < 4 && !values_.empty() && dice_->Chance(85);
       ++attempt) {
    Value value = attempt == 0 ? Recent()
                               : values_[dice_->Between(0, values_.size() - 1)];
    const int64_t available = value.shape().element_count();
    Dims mapping;
    for (int64_t d = 0; d < std::ssize(dims); ++d) {
      if (std::ssize(mapping) < value.rank() &&
          dims[d] == value.dims()[mapping.size()]) {
        mapping.push_back(d);
      }
    }
    if (std::ssize(mapping) == value.rank() &&
        (value.rank() > 0 || dims.empty() || dice_->Chance(30))) {
      value.x = builder_.Broadcast(value.x, dims, mapping);
    } else if (available == count) {
      value.x = builder_.Reshape(value.x, dims);
    } else if (available > count && attempt > 1) {
      const int64_t start = dice_->Between(0, available - count);
      value.x = builder_.Reshape(
          builder_.SliceInDim(builder_.Reshape(value.x, {available}), 0, start,
                              start + count),
          dims);
    } else {
      continue;
    }
    return Converted(value, type);
  }
  return Fresh(Shape(type, dims));
}

Instruction* Scope::Indices(ElementType type, const Dims& dims, int64_t limit) {
  const Shape shape(type, dims);
  if (dice_->Chance(20)) return Shaped(type, dims).x;
  if (depth_ > 0 || dice_->Chance(20)) {
    return builder_.Constant(dice_->Indices(shape, limit));
  }
  return computation_->AddParameter(
      shape, std::string(kIndexPrefix) + std::to_string(limit));
}

Value Scope::Converted(Value value, ElementType type) {
  const ElementType from = value.type();
  if (from == type) return value;
  const double bound = from == kPred ? 1 : value.bound;
  const bool exact = Rounds(type) && bound <= ExactLimit(type);
  // Whether this rounds once or twice is open, so the program says twice.
  if (!exact && Rounds(type) && BitWidth(type) < 32 && BitWidth(from) >= 32) {
    value.x = builder_.Convert(value.x, kF32);
  }
  const bool fits = IsSignedInteger(type) && bound <= 127;
  const bool may_saturate =
      is_full() && Rounds(from) && (!Rounds(type) || type == kF4E2M1FN);
  return {builder_.Convert(value.x, type),
          (exact || fits) && !may_saturate ? bound : kUnbounded};
}

Value Scope::Tamed(Value value, double bound) {
  bound = std::min(bound, ExactLimit(value.type()));
  return !Rounds(value.type()) || value.bound <= bound
             ? value
             : Whole(value, bound, /*keeps_specials=*/ChanceIfFull(75));
}

Value Scope::Quantized(Value value, double bound) {
  return Rounds(value.type()) ? Whole(value, bound, /*keeps_specials=*/false)
                              : value;
}

Value Scope::Whole(Value value, double bound, bool keeps_specials) {
  const math::Array x = ArrayOf(value);
  if (IsComplex(value.type())) {
    const Value real = Whole({Real(x).instruction()}, bound, keeps_specials);
    const Value imaginary =
        Whole({Imag(x).instruction()}, bound, keeps_specials);
    return {builder_.Add(Opcode::kComplex, x.shape(), {real.x, imaginary.x}),
            std::max(real.bound, imaginary.bound)};
  }
  bound = std::floor(
      std::min({bound, ExactLimit(value.type()), dice_->OneOf({6.0, 100.0})}));
  math::Array whole = Convert(Convert(x, kS32) % (bound + 1), x.type());
  if (keeps_specials) whole = Select(IsFinite(x) & (x != 0), whole, x);
  return {whole.instruction(), bound};
}

Value Scope::WithKnownBits(Value value) {
  if (!is_full()) return Tamed(value);
  const bool is_argument =
      depth_ == 0 && value.x->opcode() == Opcode::kParameter;
  return is_argument ? value : WithNanAs(value, dice_->OneOf({NAN, -NAN}));
}

Value Scope::WithoutNan(Value value) {
  return is_full() ? WithNanAs(value, 0) : Tamed(value);
}

Value Scope::WithNanAs(Value value, double replacement) {
  if (!Rounds(value.type())) return value;
  const math::Array x = ArrayOf(value);
  return {Select(x != x, replacement, x).instruction(), value.bound};
}

}  // namespace xla_gpu::random_program
