#include "hlo/patterns/control_flow.h"

#include <algorithm>
#include <unordered_set>

namespace xla_gpu {
namespace {

Routine Untied(Computation* computation) {
  return {computation, Dims(computation->root()->shape().leaf_count(), -1)};
}

Routine EntryRoutine(const Module& module) {
  const Computation& entry = *module.entry();
  Dims first_leaf = {0};
  for (const Instruction* parameter : entry.parameters()) {
    first_leaf.push_back(first_leaf.back() + parameter->shape().leaf_count());
  }
  Routine routine = Untied(module.entry());
  for (const InputOutputAlias& alias : module.aliases()) {
    routine.tied_input[LeafNumber(entry.root()->shape(), alias.output_index)] =
        first_leaf[alias.parameter] +
        LeafNumber(entry.parameter(alias.parameter)->shape(),
                   alias.parameter_index);
  }
  return routine;
}

}  // namespace

bool IsControlFlow(const Instruction& instruction) {
  return instruction.opcode() == Opcode::kWhile ||
         instruction.opcode() == Opcode::kConditional;
}

std::vector<Routine> RoutinesOf(const Module& module) {
  std::vector<Routine> routines = {EntryRoutine(module)};
  std::unordered_set<const Computation*> seen;
  for (size_t i = 0; i < routines.size(); ++i) {
    for (const Instruction* instruction :
         routines[i].computation->instructions()) {
      if (!IsControlFlow(*instruction)) continue;
      for (Computation* callee : instruction->callees()) {
        if (!seen.insert(callee).second) continue;
        const bool is_body = instruction->opcode() == Opcode::kWhile &&
                             callee == instruction->callee(1);
        routines.push_back(
            is_body
                ? Routine{callee, AllDims(instruction->shape().leaf_count())}
                : Untied(callee));
      }
    }
  }
  std::ranges::reverse(routines);
  return routines;
}

}  // namespace xla_gpu
