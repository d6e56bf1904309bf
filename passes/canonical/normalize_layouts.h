#ifndef XLA_GPU_PASSES_CANONICAL_NORMALIZE_LAYOUTS_H_
#define XLA_GPU_PASSES_CANONICAL_NORMALIZE_LAYOUTS_H_

#include "passes/pass.h"

namespace xla_gpu {

// Makes every array row-major. Only `bitcast` depends on layouts, so each one
// first becomes the transposes and reshapes that it stands for.
//
// Before:  x = f32[2,3]{0,1} parameter(0)
//          ROOT b = f32[6]{0} bitcast(x)
// After:   x = f32[2,3]{1,0} parameter(0)
//          t = f32[3,2]{1,0} transpose(x), dimensions={1,0}
//          ROOT b = f32[6]{0} reshape(t)
//
// Memory spaces stay, and so do dynamic bounds, for check-supported to report.
extern const Pass kNormalizeLayoutsPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CANONICAL_NORMALIZE_LAYOUTS_H_
