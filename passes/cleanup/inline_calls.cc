#include "passes/cleanup/inline_calls.h"

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/patterns/control_flow.h"
#include "passes/inlining.h"

namespace xla_gpu {
namespace {

constexpr int64_t kMaxAddedInstructions = 4'000'000;

bool IsCall(const Instruction& x) {
  return x.opcode() == Opcode::kCall || x.opcode() == Opcode::kFusion;
}

// Combiners, comparators and the like, which are never copied.
std::unordered_set<const Computation*> SharedCallees(const Module& module) {
  std::unordered_set<const Computation*> shared;
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (IsCall(*x) || IsControlFlow(*x)) continue;
      shared.insert(x->callees().begin(), x->callees().end());
    }
  }
  return shared;
}

// Counts before copying: a few lines of nested calls can stand for more
// instructions than any machine holds. Maps and combiners count as calls, since
// later passes and the emitters write them out at each use.
absl::Status CheckGrowth(const Module& module) {
  const std::vector<Computation*> computations = module.Computations();
  int64_t limit = kMaxAddedInstructions;
  for (const Computation* c : computations) limit += c->instructions().size();
  std::unordered_map<const Computation*, int64_t> inlined_size;
  for (const Computation* computation : computations) {
    int64_t size = 0;
    for (const Instruction* x : computation->instructions()) {
      ++size;
      for (const Computation* callee : x->callees()) {
        size = std::min(size + inlined_size[callee], limit + 1);
        if (size <= limit || computation != module.entry()) continue;
        return ErrorAt(
            *x,
            absl::StrCat("inlining %", x->name(), " would add more than ",
                         kMaxAddedInstructions,
                         " instructions. Write the repeated calls as a loop."),
            absl::StatusCode::kResourceExhausted);
      }
    }
    inlined_size[computation] = size;
  }
  return absl::OkStatus();
}

// Works from the outside in, so that each instruction of the result is made
// once, however deeply its call was nested.
bool InlineCallsIn(Computation& computation) {
  bool changed = false;
  // The list grows as it is read.
  for (size_t i = 0; i < computation.instructions().size(); ++i) {
    Instruction* call = computation.instructions()[i];
    if (!IsCall(*call)) continue;
    computation.ReplaceUses(
        call,
        InlineComputation(*call->callee(), call->operands(), computation));
    call->SetOperands({});
    changed = true;
  }
  if (!changed) return false;
  computation.RemoveIf(IsCall);
  computation.SortTopologically();
  return true;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  RETURN_IF_ERROR(CheckGrowth(module));
  const std::unordered_set<const Computation*> shared = SharedCallees(module);
  bool changed = false;
  std::vector<Computation*> pending = {module.entry()};
  std::unordered_set<const Computation*> reached;
  while (!pending.empty()) {
    Computation* computation = pending.back();
    pending.pop_back();
    changed |= InlineCallsIn(*computation);
    for (Instruction* x : computation->instructions()) {
      for (size_t i = 0; i < x->callees().size(); ++i) {
        const Computation* callee = x->callee(i);
        if (IsControlFlow(*x) &&
            (reached.contains(callee) || shared.contains(callee))) {
          x->set_callee(i, module.CloneComputation(*callee));
          changed = true;
        }
        if (reached.insert(x->callee(i)).second) {
          pending.push_back(x->callee(i));
        }
      }
    }
  }
  if (changed) module.RemoveUnreachableComputations();
  return changed;
}

}  // namespace

const Pass kInlineCallsPass = {
    "inline-calls", "Inline calls, and give each loop and branch its own body",
    Run};

}  // namespace xla_gpu
