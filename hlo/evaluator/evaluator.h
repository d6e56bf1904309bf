#ifndef XLA_GPU_HLO_EVALUATOR_EVALUATOR_H_
#define XLA_GPU_HLO_EVALUATOR_EVALUATOR_H_

#include <span>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"

namespace xla_gpu {

// The reference meaning of HLO: simple, slow, and independent of `codegen/`.
absl::StatusOr<Literal> Evaluate(const Module& module,
                                 std::span<const Literal> arguments);

// One instruction other than a parameter, given its operands' values.
absl::StatusOr<Literal> Evaluate(const Instruction& instruction,
                                 std::span<const Literal> operands);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_EVALUATOR_EVALUATOR_H_
