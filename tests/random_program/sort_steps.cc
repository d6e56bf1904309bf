#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {
namespace {

using enum ElementType;
using enum Opcode;

// How a comparator sees a key.
enum class Order : uint8_t {
  kPlain,
  kTotal,
  kCanonical,  // As in JAX: total, after making all NaNs and both zeros alike.
};

// The order of ties in an unstable sort is open unless they are alike in every
// bit.
Order ChooseOrder(Scope& scope, ElementType type, bool is_stable) {
  if (!IsFloat(type)) return Order::kPlain;
  if (!is_stable) return Order::kTotal;
  if (scope.ChanceIfFull(35)) return Order::kCanonical;
  return scope.dice().Chance(50) ? Order::kTotal : Order::kPlain;
}

Value AsKey(Scope& scope, Value key, Order order) {
  if (order == Order::kCanonical) return key;
  if (order == Order::kTotal) return scope.WithKnownBits(key);
  // Complex numbers have no total order that would tell their zeros apart.
  return scope.is_full() && IsComplex(key.type())
             ? scope.Quantized(key, key.bound)
             : scope.WithoutNan(key);
}

Instruction* Canonical(const math::Array& x) {
  return Select(x != x, NAN, Select(x == 0, 0, x)).instruction();
}

// Whether key `i` puts the first element before the second. `later` says that
// of the following keys, if there are any.
Instruction* Precedes(Scope& comparator, int64_t i, Order order,
                      Instruction* later) {
  HloBuilder& b = comparator.builder();
  Instruction* x = comparator.computation()->parameter(2 * i);
  Instruction* y = comparator.computation()->parameter(2 * i + 1);
  if (order == Order::kCanonical) {
    x = Canonical({b, x});
    y = Canonical({b, y});
  }
  const bool is_total = order != Order::kPlain;
  Instruction* before =
      b.Compare(comparator.dice().OneOf({Comparison::kLt, Comparison::kGt}), x,
                y, is_total);
  if (later == nullptr) return before;
  Instruction* ties = b.Compare(Comparison::kEq, x, y, is_total);
  return b.Binary(kOr, before, b.Binary(kAnd, ties, later));
}

}  // namespace

void AddSort(Scope& scope) {
  Dice& dice = scope.dice();
  const int64_t count = dice.OneOf({1, 1, 2, 2, 3});
  const int64_t keys = dice.Chance(30) ? dice.Between(1, count) : 1;
  std::vector<Value> inputs = {scope.Any(1)};
  while (std::ssize(inputs) < count) {
    inputs.push_back(scope.Shaped(dice.Type(), inputs[0].dims()));
  }
  Scope comparator = scope.Nested("precedes");
  for (int64_t i = 0; i < 2 * count; ++i) {
    comparator.builder().Parameter(Shape::Scalar(inputs[i / 2].type()));
  }
  if (!scope.is_full()) {
    for (int64_t i = 0; i < keys; ++i) inputs[i] = scope.Tamed(inputs[i]);
  }
  const bool is_stable = keys < count || dice.Chance(50);
  Instruction* precedes = nullptr;
  for (int64_t i = keys - 1; i >= 0; --i) {
    const Order order = ChooseOrder(scope, inputs[i].type(), is_stable);
    inputs[i] = AsKey(scope, inputs[i], order);
    precedes = Precedes(comparator, i, order, precedes);
  }
  const SortAttrs attrs = {{dice.Between(0, inputs[0].rank() - 1)}, is_stable};
  scope.KeepAll(scope.builder().Add(kSort, OneOrTuple(ShapesOf(inputs)),
                                    InstructionsOf(inputs), attrs,
                                    {comparator.Finish(precedes)}),
                BoundsOf(inputs));
}

void AddTopK(Scope& scope) {
  Dice& dice = scope.dice();
  Value x = scope.Any(1);
  if (x.type() == kPred) x = scope.Converted(x, dice.NumberType());
  x = scope.Converted(x, PartType(x.type()));
  // That the two zeros do not tie is more than HLO promises.
  x = scope.is_full() ? scope.WithKnownBits(x) : scope.Quantized(x, kUnbounded);
  Dims dims = x.dims();
  dims.back() = dice.Chance(30) ? dice.Between(0, dims.back())
                                : std::min(dice.Between(1, 8), dims.back());
  scope.KeepAll(
      scope.builder().Add(
          kTopK, Shape::Tuple({Shape(x.type(), dims), Shape(kS32, dims)}),
          {x.x}, TopKAttrs{dims.back(), dice.Chance(70)}),
      {x.bound, kUnbounded});
}

}  // namespace xla_gpu::random_program
