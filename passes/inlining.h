#ifndef XLA_GPU_PASSES_INLINING_H_
#define XLA_GPU_PASSES_INLINING_H_

#include <span>
#include <vector>

#include "hlo/builder.h"
#include "hlo/computation.h"

// Copying the work of one computation into another.

namespace xla_gpu {

// The operands of `instruction` among `copies`, which go by instruction id.
std::vector<Instruction*> MappedOperands(
    const Instruction& instruction, const std::vector<Instruction*>& copies);

// Copies the instructions of `callee` into `caller`, with `arguments` for its
// parameters, and returns the copy of its root.
Instruction* InlineComputation(const Computation& callee,
                               std::span<Instruction* const> arguments,
                               Computation& caller);

// Whether `computation` does only element-wise work on scalars.
bool IsScalarFunction(const Computation& computation);

// Applies `function`, a scalar function, at each index of `arguments`, which
// are arrays of `dims`.
Instruction* ApplyToArrays(HloBuilder& builder, const Computation& function,
                           std::span<Instruction* const> arguments,
                           const Dims& dims);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_INLINING_H_
