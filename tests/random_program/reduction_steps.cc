#include <algorithm>
#include <utility>

#include "base/float_codec.h"
#include "base/integer_math.h"
#include "tests/random_program/steps.h"
#include "tests/random_program/windows.h"

namespace xla_gpu::random_program {
namespace {

using enum ElementType;
using enum Opcode;

Literal Identity(Opcode opcode, ElementType type) {
  if (opcode == kMultiply) return Literal::IntScalar(type, 1);
  if (opcode == kAnd) return Literal::IntScalar(type, -1);
  if (opcode != kMaximum && opcode != kMinimum) {
    return Literal::IntScalar(type, 0);
  }
  if (type == kPred) return Literal::IntScalar(type, opcode == kMinimum);
  const bool lacks_infinity =
      IsFloat(type) && FormatOf(type).specials != FloatFormat::Specials::kIeee;
  const double extreme = lacks_infinity ? LargestFinite(type) : kUnbounded;
  return Literal::FloatScalar(type, opcode == kMinimum ? extreme : -extreme);
}

Instruction* InitialValue(Scope& scope, const Fold& fold) {
  const ElementType type = fold.input.type();
  // Only from -0 can a sum reach -0.
  const bool is_negative =
      fold.opcode == kAdd && Rounds(type) && scope.ChanceIfFull(50);
  return scope.builder().Constant(is_negative ? Literal::FloatScalar(type, -0.0)
                                              : Identity(fold.opcode, type));
}

// A reduce or a reduce-window of `first`, and perhaps of a second input.
// `sees_init` says that a result may be the initial value alone.
void AddFolds(Scope& scope, Value first, int64_t count, bool sees_init,
              Opcode opcode, const Dims& dims, Attributes attributes) {
  Dice& dice = scope.dice();
  std::vector<Fold> folds = {ChooseFold(scope, first, count)};
  if (dice.Chance(15)) {
    folds.push_back(
        ChooseFold(scope, scope.Shaped(dice.Type(), first.dims()), count));
  }
  std::vector<Instruction*> operands(2 * folds.size());
  std::vector<Shape> shapes;
  std::vector<double> bounds;
  for (size_t i = 0; i < folds.size(); ++i) {
    const Fold& fold = folds[i];
    operands[i] = fold.input.x;
    operands[folds.size() + i] = InitialValue(scope, fold);
    shapes.emplace_back(fold.input.type(), dims);
    bounds.push_back(sees_init && fold.opcode != kAdd ? kUnbounded
                                                      : fold.bound);
  }
  scope.KeepAll(scope.builder().Add(opcode, OneOrTuple(shapes), operands,
                                    std::move(attributes),
                                    {FoldComputation(scope, folds)}),
                bounds);
}

// Ties go to the lower index, which makes the combiner commute. If NaN comes
// in, the first wins, as in JAX.
void AddArgmax(Scope& scope, Value x, int64_t dimension) {
  const bool sees_nan = IsFloat(x.type()) && scope.ChanceIfFull(70);
  if (!sees_nan) x = scope.WithoutNan(x);
  Scope body = scope.Nested("argmax");
  HloBuilder& b = body.builder();
  Instruction* value = b.Parameter(Shape::Scalar(x.type()));
  Instruction* index = b.Parameter(Shape::Scalar(kS32));
  Instruction* other_value = b.Parameter(Shape::Scalar(x.type()));
  Instruction* other_index = b.Parameter(Shape::Scalar(kS32));
  Instruction* is_greater = b.Compare(Comparison::kGt, value, other_value);
  if (sees_nan) {
    is_greater =
        b.Binary(kOr, is_greater, b.Compare(Comparison::kNe, value, value));
  }
  Instruction* wins =
      b.Binary(kOr, is_greater,
               b.Binary(kAnd, b.Compare(Comparison::kEq, value, other_value),
                        b.Compare(Comparison::kLt, index, other_index)));
  body.Finish(b.Tuple({b.Select(wins, value, other_value),
                       b.Select(wins, index, other_index)}));
  HloBuilder& outer = scope.builder();
  scope.KeepAll(
      outer.Reduce({x.x, outer.Iota(x.shape().WithType(kS32), dimension)},
                   {outer.Constant(Identity(kMaximum, x.type())),
                    outer.Constant(Identity(kMinimum, kS32))},
                   {dimension}, body.computation()),
      {kUnbounded, kUnbounded});
}

// Slides over at most two dimensions, and updates `dims` to the result's.
Window ChooseWindow(Dice& dice, bool plain, Dims& dims) {
  Window window(dims.size());
  for (int64_t d : dice.Some(std::min<int64_t>(dims.size(), 2), dims.size())) {
    const WindowDim w = ChooseWindowDim(dice, dims[d], plain);
    Dims slid = dims;
    slid[d] = Places(dims[d], w);
    if (Product(slid) > kMaxElements) continue;
    window[d] = w;
    dims = slid;
  }
  return window;
}

}  // namespace

Fold ChooseFold(Scope& scope, Value input, int64_t count) {
  Dice& dice = scope.dice();
  const ElementType type = input.type();
  if (type == kPred) return {dice.OneOf({kAnd, kOr, kXor}), input, kUnbounded};
  if (IsInteger(type)) {
    return {dice.OneOf({kAdd, kAdd, kAdd, kMultiply, kMaximum, kMinimum, kAnd,
                        kOr, kXor}),
            input, kUnbounded};
  }
  if (IsFloat(type) && scope.ChanceIfFull(15)) {
    return {kMultiply, scope.Tamed(input, 1), 1};
  }
  if (count > ExactLimit(type) || dice.Chance(35)) {
    // Of complex numbers that tie, or of two NaNs, the first wins.
    if (IsComplex(type)) input = scope.Quantized(input, kUnbounded);
    return {dice.OneOf({kMaximum, kMinimum}), input, input.bound};
  }
  input = scope.Tamed(input, ExactLimit(type) / std::max<int64_t>(count, 1));
  return {kAdd, input, input.bound * count};
}

Computation* FoldComputation(Scope& scope, const std::vector<Fold>& folds) {
  Scope body = scope.Nested("fold");
  HloBuilder& b = body.builder();
  std::vector<Instruction*> results;
  results.reserve(folds.size());
  for (const Fold& fold : folds) {
    results.push_back(b.Parameter(Shape::Scalar(fold.input.type())));
  }
  for (size_t i = 0; i < folds.size(); ++i) {
    Instruction* other = b.Parameter(results[i]->shape());
    if (scope.dice().Chance(20)) std::swap(results[i], other);
    results[i] = b.Binary(folds[i].opcode, results[i], other);
  }
  return body.Finish(results.size() == 1 ? results[0] : b.Tuple(results));
}

void AddReduce(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any(1);
  const Dims reduced =
      dice.Chance(35)
          ? Dims{x.rank() - 1}
          : dice.Some(dice.Chance(3) ? 0 : dice.Between(1, x.rank()), x.rank());
  if (reduced.size() == 1 && dice.Chance(15)) {
    return AddArgmax(scope, x, reduced[0]);
  }
  const int64_t count = Product(Pick(x.dims(), reduced));
  const Dims kept = OtherDims(x.rank(), reduced);
  AddFolds(scope, x, count, count == 0, kReduce, Pick(x.dims(), kept),
           DimensionsAttrs{reduced});
  if (dice.Chance(35)) {
    // Back over the input, as in softmax and layer norm.
    const Value folded = scope.Converted(scope.values().back(), x.type());
    Value spread = {scope.builder().Broadcast(folded.x, x.dims(), kept),
                    folded.bound};
    spread = scope.Tamed(spread, ExactLimit(x.type()) / 2);
    const Value tamed = scope.Tamed(x, ExactLimit(x.type()) / 2);
    scope.Keep(scope.builder().Binary(x.type() == kPred ? kXor : kSubtract,
                                      tamed.x, spread.x),
               Rounds(x.type()) ? tamed.bound + spread.bound : kUnbounded);
  }
}

void AddReduceWindow(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any(1);
  Dims dims = x.dims();
  const int64_t d = dice.Between(0, x.rank() - 1);
  const bool is_scan =
      dims[d] > 0 && Product(dims) * dims[d] <= kMaxWork && dice.Chance(50);
  Window window(x.rank());
  if (is_scan) {
    window[d].size = dims[d];
    (dice.Chance(70) ? window[d].pad_low : window[d].pad_high) = dims[d] - 1;
  } else {
    window = ChooseWindow(dice, /*plain=*/false, dims);
  }
  AddFolds(scope, x, WindowElements(window), !is_scan, kReduceWindow, dims,
           WindowAttrs{window});
}

void AddSelectAndScatter(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.WithoutNan(scope.Any(1));
  Dims dims = x.dims();
  const Window window = ChooseWindow(dice, /*plain=*/true, dims);
  const Fold fold =
      ChooseFold(scope, scope.Shaped(x.type(), dims), WindowElements(window));
  Scope select = scope.Nested("select");
  Instruction* a = select.builder().Parameter(Shape::Scalar(x.type()));
  Instruction* b = select.builder().Parameter(Shape::Scalar(x.type()));
  select.Finish(select.builder().Compare(
      dice.OneOf({Comparison::kGe, Comparison::kLe, Comparison::kGt}), a, b));
  Instruction* init = InitialValue(scope, fold);
  scope.Keep(scope.builder().Add(
                 kSelectAndScatter, x.shape(), {x.x, fold.input.x, init},
                 WindowAttrs{window},
                 {select.computation(), FoldComputation(scope, {fold})}),
             fold.opcode == kAdd ? fold.bound : kUnbounded);
}

}  // namespace xla_gpu::random_program
