#ifndef XLA_GPU_HLO_EVALUATOR_SUPPORT_H_
#define XLA_GPU_HLO_EVALUATOR_SUPPORT_H_

#include "absl/status/status.h"
#include "hlo/instruction.h"

namespace xla_gpu {

// Whether it is a custom call, such as `Sharding`, that only annotates its
// operand, and so is the identity on one device.
bool IsIdentityCustomCall(const Instruction& instruction);

// Whether it is the custom call that older front ends write for `topk`.
bool IsTopKCustomCall(const Instruction& instruction);

// An error that says why, unless both the evaluator and the compiler can run
// `instruction`. Its callees are not looked at.
absl::Status CheckSupported(const Instruction& instruction);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_EVALUATOR_SUPPORT_H_
