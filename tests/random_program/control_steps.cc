#include <algorithm>
#include <utility>

#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {
namespace {

using enum ElementType;
using enum Opcode;

std::vector<Value> SomeValues(Scope& scope) {
  std::vector<Value> values;
  for (int64_t n = scope.dice().Between(1, 3); n > 0; --n) {
    values.push_back(scope.Any());
  }
  return values;
}

// A tuple, which may have a tuple in it, or perhaps a single array as it is.
Instruction* Pack(Scope& scope, const std::vector<Value>& values) {
  std::vector<Instruction*> parts = InstructionsOf(values);
  if (parts.size() == 1 && scope.dice().Chance(60)) return parts[0];
  if (parts.size() > 2 && scope.dice().Chance(30)) {
    parts = {parts[0], scope.builder().Tuple({parts.begin() + 1, parts.end()})};
  }
  return scope.builder().Tuple(parts);
}

void AddSomeSteps(Scope& scope, int64_t least) {
  for (int64_t n = scope.dice().Between(least, 3); n > 0; --n) {
    AddAnyStep(scope);
  }
}

Instruction* Scalar(Scope& scope, int64_t value) {
  return scope.builder().Constant(Literal::IntScalar(kS32, value));
}

// What a loop's body makes of element `i` of its state.
Value NextState(Scope& body, const std::vector<Value>& state, size_t i,
                Instruction* counter) {
  Dice& dice = body.dice();
  const Value own = state[i];
  if (dice.Chance(15)) return own;
  if (dice.Chance(30)) return Updated(body, own, counter);
  if (dice.Chance(50)) return body.Shaped(own.type(), own.dims());
  return body.Converted(AddElementwiseOn(body, own), own.type());
}

Instruction* CallInBackground(Scope& scope, Computation* callee,
                              const std::vector<Value>& arguments) {
  HloBuilder& b = scope.builder();
  const Shape& result = callee->root()->shape();
  const Shape state = Shape::Tuple(
      {Shape::Tuple(ShapesOf(arguments)), result, Shape::Scalar(kS32)});
  Instruction* started = b.Add(kAsyncStart, state, InstructionsOf(arguments),
                               AsyncAttrs(), {callee});
  if (scope.dice().Chance(50)) {
    started = b.Add(kAsyncUpdate, state, {started}, AsyncAttrs());
  }
  return b.Add(kAsyncDone, result, {started}, AsyncAttrs());
}

}  // namespace

void AddCall(Scope& scope) {
  const std::vector<Value> arguments = SomeValues(scope);
  const bool is_fusion = scope.dice().Chance(30);
  Scope body = scope.Nested(is_fusion ? "fused" : "called");
  for (const Value& argument : arguments) {
    body.Keep(body.builder().Parameter(argument.shape()), argument.bound);
  }
  if (is_fusion) {
    AddElementwise(body);
    AddElementwise(body);
  } else {
    AddSomeSteps(body, 1);
  }
  std::vector<Value> results = {body.values().back()};
  if (body.dice().Chance(40)) results.push_back(body.Any());
  Computation* callee = body.Finish(Pack(body, results));
  if (scope.ChanceIfFull(25)) {
    return scope.KeepAll(CallInBackground(scope, callee, arguments),
                         BoundsOf(results));
  }
  // Two calls share the callee now and then.
  for (int n = !is_fusion && scope.dice().Chance(20) ? 2 : 1; n > 0; --n) {
    scope.KeepAll(
        scope.builder().Add(
            is_fusion ? kFusion : kCall, callee->root()->shape(),
            InstructionsOf(arguments),
            is_fusion ? Attributes(FusionAttrs()) : Attributes(), {callee}),
        BoundsOf(results));
  }
}

void AddConditional(Scope& scope) {
  Dice& dice = scope.dice();
  const bool is_on_pred = dice.Chance(50);
  const int64_t count = is_on_pred ? 2 : dice.Between(1, 4);
  const std::vector<Value> like = SomeValues(scope);
  std::vector<Instruction*> operands = {
      is_on_pred ? scope.Shaped(kPred, {}).x
                 : scope.Indices(kS32, {}, count - 1)};
  std::vector<Computation*> branches;
  std::vector<double> bounds(like.size());
  for (int64_t n = 0; n < count; ++n) {
    const std::vector<Value> arguments =
        dice.Chance(70) ? like : SomeValues(scope);
    operands.push_back(Pack(scope, arguments));
    Scope branch = scope.Nested("branch");
    branch.KeepAll(branch.builder().Parameter(operands.back()->shape()),
                   BoundsOf(arguments));
    if (dice.Chance(70)) AddAnyStep(branch);
    std::vector<Value> results;
    for (size_t i = 0; i < like.size(); ++i) {
      results.push_back(branch.Shaped(like[i].type(), like[i].dims()));
      bounds[i] = std::max(bounds[i], results[i].bound);
    }
    branches.push_back(branch.Finish(
        n == 0 ? Pack(branch, results)
               : branch.builder().FromLeaves(branches[0]->root()->shape(),
                                             InstructionsOf(results))));
  }
  scope.KeepAll(scope.builder().Add(kConditional, branches[0]->root()->shape(),
                                    operands, {}, branches),
                bounds);
}

void AddWhile(Scope& scope) {
  Dice& dice = scope.dice();
  std::vector<Value> initial = SomeValues(scope);
  const bool swaps = dice.Chance(40);
  if (swaps) {
    initial.insert(initial.begin(),
                   scope.Shaped(initial[0].type(), initial[0].dims()));
  }
  // The bounds that hold before and after every trip.
  std::vector<double> bounds;
  const bool is_tame = dice.Chance(60);
  for (Value& value : initial) {
    bounds.push_back(is_tame && Rounds(value.type())
                         ? std::min(ExactLimit(value.type()) / 2, 100.0)
                         : kUnbounded);
    if (is_tame) value = scope.Tamed(value, bounds.back());
  }
  // The state ends with the counter and its limit, which may depend on data.
  constexpr int kMaxTrips = 4;
  const int64_t trips = dice.Between(0, kMaxTrips);
  const bool is_counted = dice.Chance(60);
  Instruction* limit =
      is_counted
          ? Scalar(scope, trips)
          : scope.builder().Binary(kMinimum, scope.Indices(kS32, {}, kMaxTrips),
                                   Scalar(scope, kMaxTrips));
  const size_t size = initial.size();
  initial.insert(initial.end(), {{Scalar(scope, 0)}, {limit}});
  bounds.resize(size + 2, kUnbounded);
  Instruction* start = dice.Chance(85)
                           ? scope.builder().Tuple(InstructionsOf(initial))
                           : Pack(scope, initial);

  Scope condition = scope.Nested("condition");
  const std::vector<Instruction*> seen =
      condition.builder().Leaves(condition.builder().Parameter(start->shape()));
  condition.Finish(condition.builder().Compare(
      Comparison::kLt, seen[size],
      is_counted ? Scalar(condition, trips) : seen[size + 1]));

  Scope body = scope.Nested("body");
  const std::vector<Instruction*> leaves =
      body.builder().Leaves(body.builder().Parameter(start->shape()));
  std::vector<Value> state(size + 1);
  for (size_t i = size + 1; i-- > 0;) {
    state[i] = body.Keep(leaves[i], bounds[i]);
  }
  AddSomeSteps(body, 0);
  std::vector<Instruction*> next = leaves;
  for (size_t i = 0; i < size; ++i) {
    const Value value = NextState(body, state, i, leaves[size]);
    next[i] = is_tame ? body.Tamed(value, bounds[i]).x : value.x;
  }
  if (swaps) std::swap(next[0], next[1]);
  next[size] = body.builder().Binary(kAdd, leaves[size], Scalar(body, 1));
  body.Finish(body.builder().FromLeaves(start->shape(), next));

  Instruction* loop =
      scope.builder().Add(kWhile, start->shape(), {start}, {},
                          {condition.computation(), body.computation()});
  const std::vector<Instruction*> results = scope.builder().Leaves(loop);
  for (size_t i = dice.Chance(20) ? size + 1 : size; i-- > 0;) {
    if (i == 0 || dice.Chance(85)) scope.Keep(results[i], bounds[i]);
  }
}

void AddPlumbing(Scope& scope) {
  Dice& dice = scope.dice();
  HloBuilder& b = scope.builder();
  const Opcode opcode =
      dice.OneOf({kCopy, kCopy, kOptBarrier, kOptBarrier, kAddDependency,
                  kCustomCall, kPartitionId, kReplicaId});
  if (opcode == kPartitionId || opcode == kReplicaId) {
    scope.Keep(b.Add(opcode, Shape::Scalar(kU32), {}), kUnbounded);
  } else if (opcode == kCustomCall) {
    const Value x = scope.Any();
    scope.Keep(b.Add(opcode, x.shape(), {x.x}, CustomCallAttrs{"Sharding"}),
               x.bound);
  } else {
    const std::vector<Value> values = SomeValues(scope);
    std::vector<Instruction*> operands = {Pack(scope, values)};
    if (opcode == kAddDependency) {
      operands.push_back(b.Add(kAfterAll, Shape::Token(), {}));
    }
    scope.KeepAll(b.Add(opcode, operands[0]->shape(), operands),
                  BoundsOf(values));
  }
}

void AddRarePlumbing(Scope& scope) {
  HloBuilder& b = scope.builder();
  const Opcode opcode =
      scope.dice().OneOf({kCopyStart, kDomain, kGetDimensionSize});
  const Value x = scope.Any(1);
  if (opcode == kGetDimensionSize) {
    const DimensionsAttrs attrs = {{scope.dice().Between(0, x.rank() - 1)}};
    scope.Keep(b.Add(opcode, Shape::Scalar(kS32), {x.x}, attrs), kUnbounded);
  } else if (opcode == kDomain) {
    scope.Keep(b.Add(opcode, x.shape(), {x.x}), x.bound);
  } else {
    const Shape state =
        Shape::Tuple({x.shape(), x.shape(), Shape::Scalar(kU32)});
    scope.Keep(b.Add(kCopyDone, x.shape(), {b.Add(opcode, state, {x.x})}),
               x.bound);
  }
}

}  // namespace xla_gpu::random_program
