#include "passes/libraries/extend_library_calls.h"

#include <optional>
#include <vector>

#include "base/status_macros.h"
#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/problems.h"
#include "hlo/patterns/reshapes.h"
#include "passes/cleanup/dce.h"
#include "passes/inlining.h"
#include "passes/libraries/match.h"
#include "passes/libraries/uses.h"
#include "target/libraries/speed.h"

namespace xla_gpu {
namespace {

// Several times the longest epilogue that a library has.
constexpr size_t kLongestKernel = 64;

bool MayBeEpilogue(const Instruction& x) {
  return x.opcode() == Opcode::kFusion && ConfigTextOf(x).empty() &&
         x.callee()->instructions().size() <= kLongestKernel &&
         ProductsIn(*x.callee()).empty();
}

// Adds a fusion that does the work of both.
Instruction* Merge(Instruction& call, const Instruction& kernel) {
  Computation& body =
      *call.parent()->parent()->AddComputation(call.callee()->name());
  HloBuilder builder(body, call.location());
  std::vector<Instruction*> operands;
  Instruction* result = nullptr;
  const auto inline_body = [&](const Instruction& fusion) {
    std::vector<Instruction*> arguments;
    for (Instruction* operand : fusion.operands()) {
      arguments.push_back(
          BeforeReshapes(operand) == &call
              ? builder.Reshape(result, operand->shape().dims())
              : builder.Parameter(operands.emplace_back(operand)->shape()));
    }
    result = InlineComputation(*fusion.callee(), arguments, body);
  };
  inline_body(call);
  inline_body(kernel);
  body.set_root(result);
  Instruction* merged = call.parent()->Add({.opcode = Opcode::kFusion,
                                            .shape = kernel.shape(),
                                            .operands = operands,
                                            .attributes = call.attributes(),
                                            .callees = {&body},
                                            .name = kernel.name(),
                                            .location = call.location()});
  SetConfigText(*merged, ConfigTextOf(call));
  return merged;
}

// Returns whether it added a fusion, which is dead unless it proved right.
bool TryToExtend(Instruction& call, const Target& target) {
  if (call.opcode() != Opcode::kFusion || !call.shape().is_array() ||
      !AsksForLibrary(call)) {
    return false;
  }
  const std::optional<Consumer> consumer = SoleConsumerOf(call);
  if (!consumer || !MayBeEpilogue(*consumer->user)) return false;
  const std::optional<LibraryWork> before = MatchWholeFusion(call);
  if (!before) return false;
  Instruction* merged = Merge(call, *consumer->user);
  const std::optional<LibraryWork> after = MatchWholeFusion(*merged);
  if (after &&
      (CheckFast(*after, target).ok() || !CheckFast(*before, target).ok())) {
    call.parent()->ReplaceUses(consumer->user, merged);
  } else {
    merged->SetOperands({});  // Or it would count as a user of other calls.
  }
  return true;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    const std::vector<Instruction*> instructions =
        routine.computation->instructions();
    bool has_added = false;
    for (Instruction* x : instructions) {
      has_added |= TryToExtend(*x, context.target);
    }
    if (has_added) routine.computation->SortTopologically();
    changed |= has_added;
  }
  if (changed) RETURN_IF_ERROR(kDcePass.run(module, context).status());
  return changed;
}

}  // namespace

const Pass kExtendLibraryCallsPass = {
    "extend-library-calls",
    "Merge kernels into the library calls before them, as their epilogues",
    Run};

}  // namespace xla_gpu
