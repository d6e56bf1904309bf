#ifndef XLA_GPU_PASSES_FUSION_COST_MODEL_H_
#define XLA_GPU_PASSES_FUSION_COST_MODEL_H_

#include <cstdint>

#include "hlo/instruction.h"
#include "target/target.h"

// Costs are in bytes: the time that the device takes to move that many.

namespace xla_gpu {

// Whether reading `operand` takes next to no memory traffic.
bool IsGenerated(const Instruction& operand);

// Whether computing `instruction` again is no dearer than reading it.
bool IsFreeToRecompute(const Instruction& instruction);

// How many elements of operand `i` go into each element of `instruction`.
double ReadsPerElement(const Instruction& instruction, int64_t i);

// Of computing each element `times` times on average, from operands in memory.
double ComputeCost(const Instruction& instruction, double times);
// Of reading or writing each element of the result `times` times.
double AccessCost(const Instruction& instruction, double times);

// What a product loses if its factors are computed, rather than copied in the
// background.
double PrologueCost(const Instruction& product, const Target& target);

double LaunchCost(const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_FUSION_COST_MODEL_H_
