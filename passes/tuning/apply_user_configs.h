#ifndef XLA_GPU_PASSES_TUNING_APPLY_USER_CONFIGS_H_
#define XLA_GPU_PASSES_TUNING_APPLY_USER_CONFIGS_H_

#include "passes/pass.h"

namespace xla_gpu {

// Gives each tunable fusion the config that is written on its hero, or else
// that of the last of the user's rules that takes it, and completes that.
//
// Before:  body { d = dot(x, y), lowering_config="stages=2" }
//          f = fusion(x, y), calls=body
// After:   body { d = dot(x, y) }
//          f = fusion(x, y), calls=body, lowering_config=".. stages=2"
//
// A config that the target cannot run is an error. In a module that was
// optimised before, it is a remark: the fusion need not be the one it was for.
// Fusions that the user says nothing about are left to later passes.
extern const Pass kApplyUserConfigsPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_TUNING_APPLY_USER_CONFIGS_H_
