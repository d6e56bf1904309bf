#ifndef XLA_GPU_PASSES_FUSION_FUSION_PLANNER_H_
#define XLA_GPU_PASSES_FUSION_FUSION_PLANNER_H_

#include <vector>

#include "hlo/computation.h"
#include "passes/fusion/growing_group.h"
#include "target/target.h"

namespace xla_gpu {

// Decides the groups in one sweep from the root back, in linear time.
std::vector<FusionGroup> PlanFusions(const Computation& computation,
                                     const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_FUSION_FUSION_PLANNER_H_
