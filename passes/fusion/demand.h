#ifndef XLA_GPU_PASSES_FUSION_DEMAND_H_
#define XLA_GPU_PASSES_FUSION_DEMAND_H_

#include <cstdint>
#include <tuple>

#include "hlo/instruction.h"

// How a kernel's need for an instruction carries over to its operands.

namespace xla_gpu {

// How the position at which a kernel needs an instruction follows from its own.
enum class Access : uint8_t {
  kAligned,  // The same fraction of the way through: same element, or same row.
  kReducedInput,  // The element that the kernel's column reductions read.
  kFactor,        // Any, while a product stages its tiles.
  kOther,
};

// One kernel's need for an instruction, at one kind of position.
struct Demand {
  int group = 0;
  Access access = Access::kAligned;
  uint64_t path = 0;  // Equal for equal positions.
  double times = 1;   // Evaluations per element.
  // How many elements further on share each. A thread computes it once for all
  // of its own, which makes little of this unless the instruction is a loop.
  double shared_by = 1;
  uint64_t scope = 0;  // The branch or loop that it is computed in, if any.

  auto key() const { return std::tie(group, access, path); }
};

// What `demand` on `user` asks of its operand `i`.
Demand PassOn(Demand demand, const Instruction& user, int64_t i);

// The elements of the result, or of each of several.
int64_t CountOf(const Instruction& instruction);
// Whether each element comes from those at the same row-major position.
bool KeepsPositions(const Instruction& instruction);
// Whether one thread computes each element by a loop.
bool Loops(const Instruction& instruction);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_FUSION_DEMAND_H_
