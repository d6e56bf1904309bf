#ifndef XLA_GPU_PASSES_FUSION_FUSIBLE_H_
#define XLA_GPU_PASSES_FUSION_FUSIBLE_H_

#include <cstdint>

#include "hlo/instruction.h"
#include "target/target.h"

namespace xla_gpu {

// Whether a kernel can compute `instruction`.
bool IsFusible(const Instruction& instruction);

// How many of its first operands the kernel of `instruction` takes as buffers
// to update, rather than computing them.
int64_t UpdatedBufferCount(const Instruction& instruction,
                           const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_FUSION_FUSIBLE_H_
