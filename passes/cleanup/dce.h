#ifndef XLA_GPU_PASSES_CLEANUP_DCE_H_
#define XLA_GPU_PASSES_CLEANUP_DCE_H_

#include "passes/pass.h"

namespace xla_gpu {

// Removes instructions that neither the root nor a side effect depends on, and
// computations that the entry never reaches.
//
// Before:  unused = f32[8] exponential(x)
//          ROOT n = f32[8] negate(x)
// After:   ROOT n = f32[8] negate(x)
//
// Parameters stay, and so does whatever has a side effect within its callees.
extern const Pass kDcePass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CLEANUP_DCE_H_
