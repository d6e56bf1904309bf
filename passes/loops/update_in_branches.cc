#include "passes/loops/update_in_branches.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "passes/loops/loop_state.h"
#include "passes/memory/tied_inputs.h"
#include "passes/memory/value_flow.h"

namespace xla_gpu {
namespace {

// A conditional, with the numbers that its routine's `ValueFlow` gives arrays.
struct Choice {
  Instruction* conditional;
  std::vector<Dims> inputs;  // For each branch, a value for each leaf.
  std::map<int64_t, int64_t> result_of_value;  // Those that are overwritten.
};

// `is_writable` is for the routine's inputs.
Choice Choose(Instruction& conditional, int64_t time, const ValueFlow& flow,
              const std::vector<bool>& is_writable) {
  Choice choice{&conditional};
  std::vector<bool> has_buffer(conditional.shape().leaf_count());
  for (size_t i = 0; i < conditional.callees().size(); ++i) {
    const std::span<const int64_t> inputs =
        flow.ValuesOf(*conditional.operand(i + 1));
    choice.inputs.emplace_back(inputs.begin(), inputs.end());
    const ValueFlow branch(*conditional.callee(i));
    for (size_t leaf = 0; leaf < has_buffer.size(); ++leaf) {
      const int64_t origin = branch.value(branch.outputs()[leaf]).origin;
      if (has_buffer[leaf] || origin >= branch.input_count()) continue;
      const int64_t number = inputs[origin];
      const ValueFlow::Value& value = flow.value(number);
      if (value.bytes > 0 && value.last_read_at == time &&
          value.producer->opcode() != Opcode::kConstant &&
          (number >= flow.input_count() || is_writable[number])) {
        has_buffer[leaf] =
            choice.result_of_value.try_emplace(number, leaf).second;
      }
    }
  }
  return choice;
}

void Apply(const Choice& choice) {
  Instruction& conditional = *choice.conditional;
  HloBuilder builder(conditional);
  const std::vector<Shape> results = conditional.shape().Leaves();
  std::vector<Instruction*> targets(results.size(), builder.Tuple({}));
  std::vector<Instruction*> others;
  // Which half of the pair each value goes to, and where in it.
  std::map<int64_t, std::pair<int64_t, int64_t>> place_of_value;
  for (size_t i = 0; i < choice.inputs.size(); ++i) {
    const std::vector<Instruction*> leaves =
        builder.Leaves(conditional.operand(i + 1));
    for (size_t j = 0; j < leaves.size(); ++j) {
      const int64_t value = choice.inputs[i][j];
      if (place_of_value.contains(value)) continue;
      if (const auto result = choice.result_of_value.find(value);
          result != choice.result_of_value.end()) {
        targets[result->second] =
            builder.Reshape(leaves[j], results[result->second].dims());
        place_of_value[value] = {0, result->second};
      } else {
        place_of_value[value] = {1, others.size()};
        others.push_back(leaves[j]);
      }
    }
  }
  Instruction* pair = builder.Tuple(
      {builder.Tuple(std::move(targets)), builder.Tuple(std::move(others))});

  for (size_t i = 0; i < choice.inputs.size(); ++i) {
    conditional.SetOperand(i + 1, pair);
    Computation& branch = *conditional.callee(i);
    Instruction* old = branch.parameter(0);
    HloBuilder inner(*old);
    Instruction* parameter =
        inner.Add(Opcode::kParameter, pair->shape(), {}, ParameterAttrs{0});
    Instruction* const halves[] = {inner.GetTupleElement(parameter, 0),
                                   inner.GetTupleElement(parameter, 1)};
    std::vector<Instruction*> leaves;
    for (const Shape& shape : old->shape().Leaves()) {
      const auto [half, index] =
          place_of_value[choice.inputs[i][leaves.size()]];
      Instruction* leaf = inner.GetTupleElement(halves[half], index);
      leaves.push_back(shape.is_array() ? inner.Reshape(leaf, shape.dims())
                                        : leaf);
    }
    ReplaceThroughTuples(old, inner.FromLeaves(old->shape(), leaves));
    branch.RemoveIf([&](const Instruction& x) { return &x == old; });
    branch.SortTopologically();
  }
}

bool IsConditional(const Instruction* x) {
  return x->opcode() == Opcode::kConditional;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const std::vector<Routine> routines = RoutinesOf(module);
  std::unordered_map<const Computation*, int> branch_callers;
  for (const Routine& routine : routines) {
    for (const Instruction* x : routine.computation->instructions()) {
      if (!IsConditional(x)) continue;
      for (const Computation* branch : x->callees()) ++branch_callers[branch];
    }
  }
  const auto is_shared = [&](const Computation* branch) {
    return branch_callers[branch] > 1;
  };
  bool changed = false;
  for (const Routine& routine : routines) {
    Computation& computation = *routine.computation;
    const std::vector<Instruction*> order = computation.instructions();
    if (std::ranges::none_of(order, IsConditional)) continue;
    const ValueFlow flow(computation);
    // Whether a branch may write its inputs is decided later, by its caller.
    const std::vector<bool> is_writable =
        branch_callers.contains(&computation)
            ? std::vector<bool>(flow.input_count(), true)
            : WritableInputs(routine, flow);
    for (int64_t time = 0; time < order.size(); ++time) {
      if (!IsConditional(order[time]) ||
          std::ranges::any_of(order[time]->callees(), is_shared)) {
        continue;
      }
      const Choice choice = Choose(*order[time], time, flow, is_writable);
      if (choice.result_of_value.empty()) continue;
      Apply(choice);
      changed = true;
    }
    computation.SortTopologically();
  }
  return changed;
}

}  // namespace

const Pass kUpdateInBranchesPass = {
    "update-in-branches", "Let conditionals update their operands in place",
    Run};

}  // namespace xla_gpu
