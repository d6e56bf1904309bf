#ifndef XLA_GPU_PASSES_REWRITE_H_
#define XLA_GPU_PASSES_REWRITE_H_

#include <cstdint>
#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "hlo/builder.h"
#include "hlo/module.h"

namespace xla_gpu {

// Returns what replaces `instruction`, which must not itself use `instruction`,
// or null to leave it alone.
using RewriteRule = std::function<Instruction*(Instruction& instruction)>;

// Offers `rule` every instruction, callees before callers and operands before
// users, and destroys those that it replaces. What the rule makes is offered
// next, so that one sweep finishes any rule that looks only at operands; a
// budget in proportion to the computation stops one that would go on forever.
// Returns whether anything was replaced. The body of an attention fusion, which
// has its final form, is left alone.
bool RewriteInstructions(Module& module, const RewriteRule& rule);

// The same for a rule that can fail. Returns its first error.
absl::StatusOr<bool> TryRewriteInstructions(
    Module& module,
    const std::function<absl::StatusOr<Instruction*>(Instruction&)>& rule);

// The scalar that fills `x`, if it is a scalar constant or a broadcast of one.
const Literal* SplatValue(const Instruction& x);

// The start that a dynamic slice takes for the integer `start`: at least 0, and
// at most `last`.
int64_t ClampedStart(const Literal& start, int64_t last);

// The element that the get-tuple-element `x` takes.
inline int64_t TupleIndexOf(const Instruction& x) {
  return x.attrs<TupleIndexAttrs>().index;
}

// The rule that replaces an element of a `tuple` instruction by that operand.
Instruction* LookThroughTuple(Instruction& x);

// Removes from the sorted `computation` all but its root, its parameters, what
// `must_stay`, and what those depend on. Returns whether there was anything.
bool RemoveUnneeded(Computation& computation,
                    absl::FunctionRef<bool(const Instruction&)> must_stay);

// `x` if it is of the same class as `type`, be that float, integer or pred.
// Otherwise `x` converted to `type`.
Instruction* ConvertToClassOf(HloBuilder& builder, Instruction* x,
                              ElementType type);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_REWRITE_H_
