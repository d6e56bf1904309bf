#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/integer_math.h"
#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {
namespace {

using enum Opcode;

// A collective while it is put together.
struct Collective {
  Opcode opcode;
  int64_t group_size;
  CollectiveAttrs attrs;
  std::vector<Value> operands;
  std::vector<Shape> results;
  std::vector<Computation*> callees;
  double bound = 0;  // Of all results.
};

std::vector<Dims> ChooseGroups(Dice& dice, int64_t devices, int64_t size) {
  if (size == devices && dice.Chance(40)) return {};
  const Dims ids = dice.Shuffled(AllDims(devices));
  std::vector<Dims> groups;
  for (auto first = ids.begin(); first != ids.end(); first += size) {
    groups.emplace_back(first, first + size);
  }
  return groups;
}

// A device that is no target gets zeros.
std::vector<Dims> ChoosePairs(Dice& dice, int64_t devices) {
  const Dims targets = dice.Shuffled(AllDims(devices));
  std::vector<Dims> pairs;
  for (const int64_t source : dice.Some(dice.Between(1, devices), devices)) {
    pairs.push_back({source, targets[source]});
  }
  return pairs;
}

// `dims` are those of the smaller of the operand and the result.
void AddOperand(Scope& scope, ElementType type, const Dims& dims,
                Collective& c) {
  Dims whole = dims;
  for (const int64_t d : c.attrs.dimensions) whole[d] *= c.group_size;
  c.operands.push_back(
      scope.Shaped(type, c.opcode == kAllGather ? dims : whole));
  c.results.emplace_back(type, c.opcode == kReduceScatter ? dims : whole);
  c.bound = std::max(c.bound, c.operands.back().bound);
}

void AddCombiner(Scope& scope, Collective& c) {
  const Fold fold = ChooseFold(scope, c.operands[0], c.group_size);
  c.operands[0] = fold.input;
  c.bound = fold.bound;
  // The others go through the same combiner.
  for (size_t i = 1; i < c.operands.size(); ++i) {
    c.operands[i] = scope.Quantized(c.operands[i], fold.input.bound);
    if (fold.opcode != kAdd) c.bound = kUnbounded;
  }
  c.callees = {FoldComputation(scope, {fold})};
}

// As a start and its done, now and then, if it has those.
Instruction* Emit(Scope& scope, const Collective& c) {
  HloBuilder& b = scope.builder();
  const Shape result = OneOrTuple(c.results);
  const auto add = [&](Opcode opcode, const Shape& shape) {
    return b.Add(opcode, shape, InstructionsOf(c.operands), c.attrs, c.callees);
  };
  if (scope.dice().Chance(60)) return add(c.opcode, result);
  const Shape both = Shape::Tuple({OneOrTuple(ShapesOf(c.operands)), result});
  switch (c.opcode) {
    case kAllGather:
      return b.Add(kAllGatherDone, result, {add(kAllGatherStart, both)});
    case kAllReduce:
      return b.Add(kAllReduceDone, result, {add(kAllReduceStart, result)});
    case kCollectivePermute:
      return b.Add(kCollectivePermuteDone, result,
                   {add(kCollectivePermuteStart, both)});
    default:
      return add(c.opcode, result);
  }
}

}  // namespace

void AddCollective(Scope& scope) {
  Dice& dice = scope.dice();
  const int64_t devices = scope.device_count();
  Collective c = {.opcode = dice.OneOf({kAllGather, kAllReduce, kAllReduce,
                                        kAllToAll, kCollectiveBroadcast,
                                        kCollectivePermute, kReduceScatter}),
                  .group_size = dice.Between(1, devices)};
  if (devices % c.group_size != 0 || dice.Chance(50)) c.group_size = devices;
  if (c.opcode == kCollectivePermute) {
    c.attrs.source_target_pairs.lists = ChoosePairs(dice, devices);
  } else {
    c.attrs.replica_groups.lists = ChooseGroups(dice, devices, c.group_size);
  }
  const bool trades_operands = c.opcode == kAllToAll && dice.Chance(30);
  const bool has_dimension = c.opcode == kAllGather ||
                             c.opcode == kReduceScatter ||
                             (c.opcode == kAllToAll && !trades_operands);
  const Value model = scope.Any(has_dimension ? 1 : 0);
  if (Product(model.dims()) * c.group_size > kMaxElements) return;
  if (has_dimension) c.attrs.dimensions = {dice.Between(0, model.rank() - 1)};
  for (int64_t n = trades_operands ? c.group_size : dice.OneOf({1, 1, 1, 2});
       n > 0; --n) {
    AddOperand(scope, model.type(), model.dims(), c);
  }
  if (c.opcode == kAllReduce || c.opcode == kReduceScatter) {
    AddCombiner(scope, c);
  }
  scope.KeepAll(Emit(scope, c), std::vector(c.results.size(), c.bound));
}

}  // namespace xla_gpu::random_program
