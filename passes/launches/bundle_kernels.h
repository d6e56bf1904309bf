#ifndef XLA_GPU_PASSES_LAUNCHES_BUNDLE_KERNELS_H_
#define XLA_GPU_PASSES_LAUNCHES_BUNDLE_KERNELS_H_

#include "passes/pass.h"

namespace xla_gpu {

// Horizontal fusion. In a module that is scheduled and has its copies, it moves
// independent fusions next to each other and marks them as one launch.
//
// Before:  a = f32[512] fusion(x), calls=negate_512
//          b = f32[512,512] fusion(a, w), calls=product
//          c = f32[768] fusion(y), calls=negate_768
// After:   a = f32[512] fusion(x), calls=negate_512, bundle=0
//          c = f32[768] fusion(y), calls=negate_768, bundle=0
//          b = f32[512,512] fusion(a, w), calls=product
//
// Members have one form, as an optimiser's updates do, or else are of one size
// and read one array or are neighbours. No move raises the peak of memory by
// more than `concurrency_budget`, overtakes an update in place, or passes a
// loop, a call or a collective. A routine in which that budget keeps small
// kernels apart gets a remark. A target whose launches cost nothing is left
// alone.
extern const Pass kBundleKernelsPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_LAUNCHES_BUNDLE_KERNELS_H_
