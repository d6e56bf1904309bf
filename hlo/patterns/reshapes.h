#ifndef XLA_GPU_HLO_PATTERNS_RESHAPES_H_
#define XLA_GPU_HLO_PATTERNS_RESHAPES_H_

#include <concepts>

#include "hlo/instruction.h"

namespace xla_gpu {

// What `x` is a reshape of, through any number of them, or else `x` itself.
template <std::derived_from<Instruction> MaybeConstInstruction>
MaybeConstInstruction* BeforeReshapes(MaybeConstInstruction* x) {
  while (x->opcode() == Opcode::kReshape) x = x->operand(0);
  return x;
}

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_PATTERNS_RESHAPES_H_
