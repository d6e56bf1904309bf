#include "tests/random_program/random_program.h"

#include <algorithm>
#include <string>

#include "tests/random_program/steps.h"

namespace xla_gpu {
namespace {

struct Step {
  void (*add)(Scope&);
  int weight;
  bool nests = false;
};

constexpr Step kSteps[] = {
    {AddElementwise, 36},
    {AddBitcastConvert, 2},
    {AddMap, 1},
    {AddRandomBits, 1},
    {AddBroadcast, 5},
    {AddConcatenate, 4},
    {AddDynamicSlice, 3},
    {AddDynamicUpdateSlice, 4},
    {AddGather, 5},
    {AddPad, 4},
    {AddReshape, 5},
    {AddReverse, 2},
    {AddScatter, 5},
    {AddSlice, 4},
    {AddTranspose, 6},
    {AddConvolution, 3},
    {AddDot, 6},
    {AddReduce, 12},
    {AddReduceWindow, 5},
    {AddSelectAndScatter, 2},
    {AddSort, 3},
    {AddTopK, 2},
    {AddPlumbing, 3},
    {AddCall, 3, true},
    {AddConditional, 3, true},
    {AddWhile, 5, true},
};
constexpr int kMaxNesting = 2;

// Those that only bring in or unpack values do not count.
int64_t CountOperations(const Computation& computation) {
  return std::ranges::count_if(computation.instructions(),
                               [](const Instruction* x) {
                                 return x->operand_count() > 0 &&
                                        x->opcode() != Opcode::kGetTupleElement;
                               });
}

// Everything that nothing uses, and sometimes values that are used or repeated.
std::vector<Instruction*> ChooseResults(Scope& scope) {
  std::vector<Instruction*> results;
  for (const Value& value : scope.values()) {
    if (value.x->users().empty()) results.push_back(value.x);
  }
  while (results.size() < 2 || scope.dice().Chance(30)) {
    results.push_back(
        scope.values()[scope.dice().Between(0, scope.values().size() - 1)].x);
  }
  return results;
}

std::vector<InputOutputAlias> ChooseAliases(const Computation& entry,
                                            Dice& dice) {
  std::vector<InputOutputAlias> aliases;
  Dims unused = dice.Shuffled(AllDims(entry.parameters().size()));
  for (int64_t i = 0; i < entry.root()->operand_count(); ++i) {
    const auto parameter = std::ranges::find_if(unused, [&](int64_t number) {
      return entry.parameter(number)->shape() ==
             entry.root()->operand(i)->shape();
    });
    if (parameter == unused.end() || dice.Chance(50)) continue;
    aliases.push_back({.output_index = {i}, .parameter = *parameter});
    unused.erase(parameter);
  }
  return aliases;
}

}  // namespace

void AddAnyStep(Scope& scope) {
  const auto weight_of = [&](const Step& step) {
    return step.nests && scope.depth() >= kMaxNesting ? 0 : step.weight;
  };
  int total = 0;
  for (const Step& step : kSteps) total += weight_of(step);
  int64_t roll = scope.dice().Between(0, total - 1);
  for (const Step& step : kSteps) {
    roll -= weight_of(step);
    if (roll < 0) return step.add(scope);
  }
}

std::unique_ptr<Module> GenerateProgram(uint64_t seed) {
  auto module = std::make_unique<Module>("random_" + std::to_string(seed));
  Dice dice(seed);
  Scope scope(*module, dice, "main", /*depth=*/0);
  const int64_t operations = dice.Between(5, 35);
  while (CountOperations(*scope.computation()) < operations) AddAnyStep(scope);
  std::vector<Instruction*> results = ChooseResults(scope);
  if (results.size() > 2 && dice.Chance(10)) {
    results = {results[0],
               scope.builder().Tuple({results.begin() + 1, results.end()})};
  }
  module->set_entry(scope.Finish(scope.builder().Tuple(results)));
  module->set_aliases(ChooseAliases(*module->entry(), dice));
  return module;
}

std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed) {
  Dice dice(seed);
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry()->parameters()) {
    const std::string& name = parameter->name();
    const Shape& shape = parameter->shape();
    if (name.starts_with(kIndexPrefix)) {
      arguments.push_back(
          dice.Indices(shape, std::stoll(name.substr(kIndexPrefix.size()))));
    } else {
      arguments.push_back(name.starts_with(kWildPrefix) ? dice.Wild(shape)
                                                        : dice.Small(shape));
    }
  }
  return arguments;
}

}  // namespace xla_gpu
