#include "passes/cleanup/dce.h"

#include <vector>

#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

bool RemoveDeadInstructions(Computation& computation,
                            const SideEffects& side_effects) {
  std::vector<bool> live(computation.id_limit());
  live[computation.root()->id()] = true;
  const std::vector<Instruction*>& order = computation.instructions();
  for (auto it = order.rbegin(); it != order.rend(); ++it) {
    const Instruction& x = **it;
    if (live[x.id()] || x.opcode() == Opcode::kParameter ||
        side_effects.In(x)) {
      live[x.id()] = true;
      for (const Instruction* operand : x.operands()) {
        live[operand->id()] = true;
      }
    }
  }
  return computation.RemoveIf(
      [&](const Instruction& x) { return !live[x.id()]; });
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const SideEffects side_effects(module);
  bool changed = false;
  for (Computation* computation : module.Computations()) {
    changed |= RemoveDeadInstructions(*computation, side_effects);
  }
  return module.RemoveUnreachableComputations() || changed;
}

}  // namespace

const Pass kDcePass = {"dce", "Remove unused instructions and computations",
                       Run};

}  // namespace xla_gpu
