#include "passes/fusion/fusion.h"

#include <unordered_map>
#include <utility>
#include <vector>

#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/problems.h"
#include "passes/fusion/fusible.h"
#include "passes/fusion/fusion_planner.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// Moves the config that a hero asks for to its fusion, where tuning looks.
void RaiseConfig(Instruction& fusion) {
  for (Instruction* member : fusion.callee()->instructions()) {
    if (ConfigTextOf(*member).empty()) continue;
    if (ConfigTextOf(fusion).empty() && HeroOf(*member) != Hero::kNone) {
      SetConfigText(fusion, ConfigTextOf(*member));
    }
    SetConfigText(*member, "");
  }
}

// Adds the fusion beside the instructions that it copies.
Instruction* BuildFusion(const FusionGroup& group, Computation& outer,
                         const Target& target) {
  const Instruction& last = *group.outputs[0];
  Computation* body = outer.parent()->AddComputation("fused_" + last.name());
  std::vector<Instruction*> inputs;
  const auto add_parameter = [&](Instruction* input) {
    inputs.push_back(input);
    return body->AddParameter(input->shape(), input->name(), input->location());
  };

  std::unordered_map<const Instruction*, Instruction*> inner;
  FusionKind kind = FusionKind::kLoop;
  for (const Instruction* member : group.members) {
    const int64_t buffers = UpdatedBufferCount(*member, target);
    std::vector<Instruction*> operands;
    for (Instruction* operand : member->operands()) {
      // What is updated in place is a buffer, even if it is also recomputed.
      if (std::ssize(operands) < buffers) {
        operands.push_back(add_parameter(operand));
        continue;
      }
      Instruction*& copy = inner[operand];
      if (copy == nullptr) copy = add_parameter(operand);
      operands.push_back(copy);
    }
    inner[member] = body->AddClone(*member, std::move(operands));
    if (HeroOf(*member) != Hero::kNone) kind = FusionKind::kInput;
  }

  std::vector<Instruction*> outputs;
  outputs.reserve(group.outputs.size());
  for (const Instruction* output : group.outputs) {
    outputs.push_back(inner[output]);
  }
  body->set_root(outputs.size() == 1
                     ? outputs[0]
                     : HloBuilder(*body, last.location()).Tuple(outputs));
  Instruction* fusion = outer.Add({.opcode = Opcode::kFusion,
                                   .shape = body->root()->shape(),
                                   .operands = std::move(inputs),
                                   .attributes = FusionAttrs{kind},
                                   .callees = {body},
                                   .name = last.name() + ".fused",
                                   .location = last.location()});
  RaiseConfig(*fusion);
  return fusion;
}

bool Fuse(Computation& computation, const Target& target) {
  const std::vector<FusionGroup> groups = PlanFusions(computation, target);
  if (groups.empty()) return false;
  const std::vector<Instruction*> originals = computation.instructions();
  std::vector<std::vector<Instruction*>> in_place_of(computation.id_limit());
  for (const FusionGroup& group : groups) {
    in_place_of[group.outputs[0]->id()] = {
        BuildFusion(group, computation, target)};
  }
  for (const FusionGroup& group : groups) {
    std::vector<Instruction*>& made = in_place_of[group.outputs[0]->id()];
    for (size_t i = 0; i < group.outputs.size(); ++i) {
      if (group.outputs.size() > 1) {
        made.push_back(HloBuilder(*made[0]).GetTupleElement(made[0], i));
      }
      computation.ReplaceUses(group.outputs[i], made.back());
    }
  }

  std::vector<Instruction*> order;
  for (Instruction* original : originals) {
    order.push_back(original);
    order.insert(order.end(), in_place_of[original->id()].begin(),
                 in_place_of[original->id()].end());
  }
  computation.SetOrder(std::move(order));
  computation.SortTopologically();

  // Of the fusible instructions, only views and constants can still be needed.
  RemoveUnneeded(computation,
                 [](const Instruction& x) { return !IsFusible(x); });
  return true;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    changed |= Fuse(*routine.computation, context.target);
  }
  return changed;
}

}  // namespace

const Pass kFusionPass = {"fusion", "Group instructions into kernels, by cost",
                          Run};

}  // namespace xla_gpu
