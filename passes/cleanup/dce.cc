#include "passes/cleanup/dce.h"

#include "passes/rewrite.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const SideEffects side_effects(module);
  bool changed = false;
  for (Computation* computation : module.Computations()) {
    changed |= RemoveUnneeded(
        *computation, [&](const Instruction& x) { return side_effects.In(x); });
  }
  return module.RemoveUnreachableComputations() || changed;
}

}  // namespace

const Pass kDcePass = {"dce", "Remove unused instructions and computations",
                       Run};

}  // namespace xla_gpu
