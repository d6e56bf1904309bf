#ifndef XLA_GPU_PASSES_SIDE_EFFECTS_H_
#define XLA_GPU_PASSES_SIDE_EFFECTS_H_

#include <unordered_set>

#include "hlo/module.h"

namespace xla_gpu {

// Knows which instructions have a side effect, in their callees too.
class SideEffects {
 public:
  explicit SideEffects(const Module& module);

  bool In(const Instruction& instruction) const;

 private:
  std::unordered_set<const Computation*> computations_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_SIDE_EFFECTS_H_
