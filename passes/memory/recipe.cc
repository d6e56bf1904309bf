#include "passes/memory/recipe.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "hlo/builder.h"
#include "hlo/module.h"
#include "hlo/patterns/heroes.h"
#include "passes/inlining.h"
#include "passes/libraries/match.h"

namespace xla_gpu {
namespace {

using enum Opcode;

constexpr size_t kMostSteps = 48;
constexpr size_t kMostSources = 8;

bool IsCheap(const Instruction& x) {
  constexpr Opcode kViews[] = {kBitcastConvert, kBroadcast, kConstant,
                               kIota,           kReshape,   kSlice};
  return x.shape().is_array() &&
         (IsElementwise(x.opcode()) || std::ranges::count(kViews, x.opcode()));
}

}  // namespace

std::optional<Recipe> FindRecipe(const ValueFlow& flow, int64_t value,
                                 absl::FunctionRef<bool(int64_t)> at_hand) {
  const Instruction& fusion = *flow.value(value).producer;
  const Instruction* root = fusion.callee()->root();
  const bool has_several = root->opcode() == kTuple;
  if (root->shape().leaf_count() != (has_several ? root->operand_count() : 1)) {
    return std::nullopt;
  }
  // What `x` is outside the fusion, if that is at hand; else -1.
  const auto stored = [&](const Instruction& x) -> int64_t {
    int64_t outside = -1;
    if (const auto* parameter = std::get_if<ParameterAttrs>(&x.attributes());
        parameter != nullptr && x.shape().is_array()) {
      outside = flow.ValuesOf(*fusion.operand(parameter->number))[0];
    } else if (has_several && x.shape().is_array()) {
      const auto result = std::ranges::find(root->operands(), &x);
      if (result == root->operands().end()) return -1;
      outside = flow.ValuesOf(fusion)[result - root->operands().begin()];
    }
    return outside >= 0 && outside != value && at_hand(outside) ? outside : -1;
  };

  Recipe recipe;
  std::unordered_set<const Instruction*> seen;
  // Each instruction, and whether its operands are done.
  std::vector<std::pair<const Instruction*, bool>> stack = {
      {has_several ? root->operand(flow.value(value).leaf) : root, false}};
  while (!stack.empty()) {
    const auto [x, operands_done] = stack.back();
    stack.pop_back();
    if (operands_done) recipe.steps.push_back(x);
    if (!seen.insert(x).second) continue;
    if (const int64_t source = stored(*x); source >= 0) {
      recipe.sources.push_back({x, source});
      continue;
    }
    if (!IsCheap(*x) || seen.size() > kMostSteps) return std::nullopt;
    stack.emplace_back(x, true);
    for (const Instruction* operand : x->operands()) {
      stack.emplace_back(operand, false);
    }
  }
  if (recipe.steps.empty() || recipe.sources.size() > kMostSources) {
    return std::nullopt;
  }
  return recipe;
}

Instruction* AddKernel(const Recipe& recipe, const ValueFlow& flow,
                       Instruction& fusion) {
  const Instruction& last = *recipe.steps.back();
  Computation* body =
      fusion.parent()->parent()->AddComputation("recomputed_" + last.name());
  std::unordered_map<const Instruction*, Instruction*> copies;
  std::vector<Instruction*> operands;
  for (const auto& [inner, value] : recipe.sources) {
    const auto* parameter = std::get_if<ParameterAttrs>(&inner->attributes());
    operands.push_back(parameter != nullptr
                           ? fusion.operand(parameter->number)
                           : HloBuilder(fusion).GetTupleElement(
                                 &fusion, flow.value(value).leaf));
    copies[inner] =
        body->AddParameter(inner->shape(), inner->name(), inner->location());
  }
  for (const Instruction* step : recipe.steps) {
    std::vector<Instruction*> inputs;
    for (const Instruction* x : step->operands()) inputs.push_back(copies[x]);
    copies[step] = body->AddClone(*step, std::move(inputs));
  }
  body->set_root(copies[&last]);
  return fusion.parent()->Add({.opcode = kFusion,
                               .shape = last.shape(),
                               .operands = std::move(operands),
                               .attributes = FusionAttrs{},
                               .callees = {body},
                               .name = last.name() + ".recomputed",
                               .location = last.location()});
}

// A product reads each element of a factor many times, but its epilogue is
// element-wise work like any other.
bool CanComputeOperand(const Instruction& reader, int64_t operand) {
  const Instruction* hero = FindHero(reader);
  if (AsksForLibrary(reader) ||
      (hero != nullptr && HeroOf(*hero) > Hero::kProduct)) {
    return false;
  }
  const Computation& body = *reader.callee();
  std::vector<bool> depends(body.id_limit());
  depends[body.parameter(operand)->id()] = true;
  for (const Instruction* x : body.instructions()) {
    const Opcode opcode = x->opcode();
    if (opcode == kCustomCall) return false;
    if (std::ranges::none_of(x->operands(), [&](const Instruction* y) {
          return depends[y->id()];
        })) {
      continue;
    }
    depends[x->id()] = IsElementwise(opcode) || opcode == kReshape;
    if (!depends[x->id()] && opcode != kReduce && opcode != kTuple) {
      return false;
    }
  }
  return true;
}

void ComputeOperand(Instruction& reader, int64_t operand,
                    const Instruction& kernel) {
  Computation& body = *reader.callee();
  std::vector<Instruction*> operands(reader.operands().begin(),
                                     reader.operands().end());
  std::vector<Instruction*> arguments;
  for (Instruction* source : kernel.operands()) {
    const size_t i = std::ranges::find(operands, source) - operands.begin();
    if (i == operands.size()) {
      operands.push_back(source);
      body.AddParameter(source->shape(), source->name(), source->location());
    }
    arguments.push_back(body.parameter(i));
  }
  Instruction* old = body.parameter(operand);
  body.ReplaceUses(old,
                   HloBuilder(*old).Reshape(
                       InlineComputation(*kernel.callee(), arguments, body),
                       old->shape().dims()));
  body.RemoveIf([&](const Instruction& x) { return &x == old; });
  body.SortTopologically();
  operands.erase(operands.begin() + operand);
  reader.SetOperands(operands);
}

}  // namespace xla_gpu
