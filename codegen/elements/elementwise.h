#ifndef XLA_GPU_CODEGEN_ELEMENTS_ELEMENTWISE_H_
#define XLA_GPU_CODEGEN_ELEMENTS_ELEMENTWISE_H_

#include "codegen/kernel/value.h"
#include "hlo/instruction.h"
#include "target/target.h"

namespace xla_gpu {

// The result of an element-wise `instruction` on `operands`, rounded to its
// type. Empty if there is no such operation.
Value EmitElementwise(const Instruction& instruction, const Values& operands,
                      const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_ELEMENTS_ELEMENTWISE_H_
