#include "passes/side_effects.h"

#include <algorithm>

namespace xla_gpu {

SideEffects::SideEffects(const Module& module) {
  for (const Computation* computation : module.Computations()) {
    if (std::ranges::any_of(computation->instructions(),
                            [&](const Instruction* x) { return In(*x); })) {
      computations_.insert(computation);
    }
  }
}

bool SideEffects::In(const Instruction& instruction) const {
  return instruction.HasSideEffect() ||
         std::ranges::any_of(instruction.callees(), [&](const Computation* c) {
           return computations_.contains(c);
         });
}

}  // namespace xla_gpu
