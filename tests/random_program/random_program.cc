#include "tests/random_program/random_program.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/evaluator/devices.h"
#include "tests/random_program/steps.h"

namespace xla_gpu {
namespace {

using random_program::Dice;
using random_program::kIndexPrefix;
using random_program::kSpecialPrefix;
using random_program::kWildPrefix;
using random_program::Repertoire;
using random_program::Scope;
using random_program::Value;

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

RandomProgram Generate(uint64_t seed, Repertoire repertoire, int64_t devices) {
  auto module = std::make_unique<Module>("random_" + std::to_string(seed));
  if (devices > 1) {
    module->set_annotations({{"replica_count", std::to_string(devices)}});
  }
  Dice dice(seed);
  Scope scope(*module, dice, repertoire, "main", /*depth=*/0);
  // The full repertoire spends more of them on preparing operands.
  const int64_t operations = dice.Between(5, scope.is_full() ? 55 : 35);
  while (CountOperations(*scope.computation()) < operations ||
         scope.values().empty()) {
    AddAnyStep(scope);
  }
  std::vector<Instruction*> results = ChooseResults(scope);
  std::vector<Leeway> leeways(results.size());
  for (const auto& [x, leeway] : scope.inexact()) {
    results.push_back(x);
    leeways.push_back(leeway);
  }
  if (results.size() > 2 && dice.Chance(10)) {
    results = {results[0],
               scope.builder().Tuple({results.begin() + 1, results.end()})};
  }
  module->set_entry(scope.Finish(scope.builder().Tuple(results)));
  module->set_aliases(ChooseAliases(*module->entry(), dice));
  return {std::move(module), std::move(leeways)};
}

// The evaluator refuses `rng`. Its first operand is one number that it may
// draw.
void ReplaceDraws(Computation& computation) {
  const auto draws = [](const Instruction& x) {
    return x.opcode() == Opcode::kRng;
  };
  for (Instruction* x : std::vector(computation.instructions())) {
    if (!draws(*x)) continue;
    computation.ReplaceUses(
        x, HloBuilder(*x).Broadcast(x->operand(0), x->shape().dims(), {}));
  }
  computation.RemoveIf(draws);
  computation.SortTopologically();
}

}  // namespace

std::unique_ptr<Module> GenerateProgram(uint64_t seed) {
  return Generate(seed, Repertoire::kExact, /*devices=*/1).module;
}

RandomProgram GenerateFullProgram(uint64_t seed, int64_t devices) {
  return Generate(seed, Repertoire::kFull, devices);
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
    } else if (name.starts_with(kSpecialPrefix)) {
      arguments.push_back(dice.Special(shape));
    } else {
      arguments.push_back(name.starts_with(kWildPrefix) ? dice.Wild(shape)
                                                        : dice.Small(shape));
    }
  }
  return arguments;
}

absl::Status CheckResults(const RandomProgram& program,
                          std::span<const std::vector<Literal>> arguments,
                          std::span<const Literal> results) {
  const std::unique_ptr<Module> reference = program.module->Clone();
  for (Computation* computation : reference->Computations()) {
    ReplaceDraws(*computation);
  }
  ASSIGN_OR_RETURN(const std::vector<Literal> wanted,
                   EvaluateOnDevices(*reference, arguments));
  for (size_t rank = 0; rank < wanted.size(); ++rank) {
    const std::vector<Literal> got = results[rank].Leaves();
    const std::vector<Literal> want = wanted[rank].Leaves();
    for (size_t i = 0; i < want.size(); ++i) {
      const absl::Status status =
          CompareWithin(program.leeways[i], got[i], want[i]);
      if (status.ok()) continue;
      return absl::FailedPreconditionError(absl::StrCat(
          "in result ", i, " of device ", rank, ", ", status.message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
