#ifndef XLA_GPU_PASSES_LIBRARIES_USES_H_
#define XLA_GPU_PASSES_LIBRARIES_USES_H_

#include <optional>
#include <vector>

#include "hlo/computation.h"

// An epilogue is followed from a product to its users. Reshapes keep the order
// of elements, so they are passed over.

namespace xla_gpu {

struct Consumer {
  // The other operand of a binary `user`.
  Instruction* other() const { return user->operand(1 - operand); }

  Instruction* user;  // Null for the result of the computation.
  int64_t operand;
};

// Of `x` and of its reshapes. A single one without a user if there are many.
std::vector<Consumer> ConsumersOf(const Instruction& x);
// Null unless there is just one, and it has a user.
std::optional<Consumer> SoleConsumerOf(const Instruction& x);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_LIBRARIES_USES_H_
