#include "hlo/data/rounding.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "hlo/builder.h"
#include "hlo/data/compare.h"

namespace xla_gpu {
namespace {

using enum ElementType;

// A run may have this many times the reference's own error.
constexpr double kMargin = 2;
// Allowing for a larger relative error than this would hide faults.
constexpr double kMostRounding = 1.0 / 16;

Shape Widened(const Shape& shape) {
  if (shape.is_tuple()) {
    std::vector<Shape> elements;
    for (const Shape& element : shape.elements()) {
      elements.push_back(Widened(element));
    }
    return Shape::Tuple(std::move(elements));
  }
  if (!shape.is_array() || (shape.type() != kF16 && shape.type() != kBF16)) {
    return shape;
  }
  const Shape wide = shape.WithType(kF32);
  return shape.layout() == nullptr ? wide : wide.WithLayout(*shape.layout());
}

// `x` with each of its arrays in the type that `shape` has for it.
Instruction* ConvertTo(const Shape& shape, Instruction* x) {
  if (x->shape() == shape) return x;
  HloBuilder builder(*x);
  std::vector<Instruction*> leaves = builder.Leaves(x);
  const std::vector<Shape> wanted = shape.Leaves();
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i]->shape() == wanted[i]) continue;
    leaves[i] = builder.Add(Opcode::kConvert, wanted[i], {leaves[i]});
  }
  return builder.FromLeaves(shape, leaves);
}

// Whether the meaning of `x` lies in the bits of its types. `old_shapes` has,
// by id, those that its operands had.
bool KeepsItsTypes(const Instruction& x, const std::vector<Shape>& old_shapes) {
  const Computation& computation = *x.parent();
  return x.opcode() == Opcode::kConstant ||
         x.opcode() == Opcode::kBitcastConvert ||
         x.opcode() == Opcode::kRngBitGenerator ||
         (x.opcode() == Opcode::kBitcast &&
          x.shape().type() != old_shapes[x.operand(0)->id()].type()) ||
         (x.opcode() == Opcode::kParameter &&
          &computation == computation.parent()->entry());
}

void Widen(Computation& computation) {
  const std::vector<Instruction*> order = computation.instructions();
  // By id, as they were, and what now gives the value in f32.
  std::vector<Shape> shapes(computation.id_limit());
  std::vector<Instruction*> wide(computation.id_limit());
  for (Instruction* x : order) {
    shapes[x->id()] = x->shape();
    const bool is_kept = KeepsItsTypes(*x, shapes);
    std::vector<Instruction*> operands;
    operands.reserve(x->operand_count());
    for (const Instruction* operand : x->operands()) {
      const int64_t id = operand->id();
      operands.push_back(is_kept ? ConvertTo(shapes[id], wide[id]) : wide[id]);
    }
    x->SetOperands(operands);
    if (!is_kept) x->set_shape(Widened(x->shape()));
    wide[x->id()] = ConvertTo(Widened(x->shape()), x);
  }
  const int64_t root = computation.root()->id();
  computation.set_root(&computation == computation.parent()->entry()
                           ? ConvertTo(shapes[root], wide[root])
                           : wide[root]);
  computation.SortTopologically();
}

double LargestDifference(const Literal& x, const Literal& y) {
  double largest = 0;
  for (int64_t i = 0, count = x.shape().element_count(); i < count; ++i) {
    const double difference = std::fabs(x.GetDouble(i) - y.GetDouble(i));
    if (std::isfinite(difference)) largest = std::max(largest, difference);
  }
  return largest;
}

}  // namespace

std::optional<ElementType> CoarsestHalf(const Module& module) {
  std::optional<ElementType> coarsest;
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (!x->shape().is_array()) continue;
      if (x->shape().type() == kBF16) return kBF16;
      if (x->shape().type() == kF16) coarsest = kF16;
    }
  }
  return coarsest;
}

std::unique_ptr<Module> WithoutHalves(const Module& module) {
  std::unique_ptr<Module> copy = module.Clone();
  for (Computation* computation : copy->Computations()) Widen(*computation);
  return copy;
}

bool IsWithinRounding(const Literal& got, const Literal& want,
                      const Literal& unrounded, ElementType half) {
  if (!IsFloat(want.shape().type())) return false;
  const double rounding = RelativeError(want, unrounded);
  if (rounding == 0 || rounding > kMostRounding) return false;
  const double two_units = std::ldexp(2, -FormatOf(half).mantissa_bits);
  // In a few elements, the reference may have been lucky.
  const double luck = two_units / std::sqrt(want.shape().element_count());
  Tolerance tolerance = DefaultTolerance(want);
  tolerance.relative = std::max(tolerance.relative, two_units);
  tolerance.absolute += kMargin * LargestDifference(want, unrounded);
  return RelativeError(got, unrounded) <= kMargin * rounding + luck &&
         CompareLiterals(got, want, tolerance).ok();
}

}  // namespace xla_gpu
