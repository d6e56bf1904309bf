#ifndef XLA_GPU_PASSES_CLEANUP_SIMPLIFY_RULES_H_
#define XLA_GPU_PASSES_CLEANUP_SIMPLIFY_RULES_H_

#include "hlo/instruction.h"

namespace xla_gpu {

// The rules of the pass `simplify`, by topic. Each returns what replaces `x`,
// or null. A rule moves work towards the operands or makes it smaller, and none
// undoes another, so applying them again and again comes to an end.

// Empty arrays become constants, and operations that read one stop doing so.
// The other rules come after this one, and never see an empty array.
Instruction* SimplifyEmptyArrays(Instruction& x);

// Data movement that does nothing, or that combines with its operand's.
Instruction* SimplifyDataMovement(Instruction& x);

// Identities of element-wise operations, and moving them before broadcasts.
Instruction* SimplifyElementwise(Instruction& x);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CLEANUP_SIMPLIFY_RULES_H_
