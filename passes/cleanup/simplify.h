#ifndef XLA_GPU_PASSES_CLEANUP_SIMPLIFY_H_
#define XLA_GPU_PASSES_CLEANUP_SIMPLIFY_H_

#include "passes/pass.h"

namespace xla_gpu {

// Applies local rewrites that change no result, not even for NaN, infinities,
// signed zero or wrapped integers. simplify_rules.h lists them by topic.
//
// Before:  b = f32[4,8] broadcast(f32[8] x), dimensions={1}
//          e = f32[4,8] exponential(b)
//          ROOT m = f32[4,8] multiply(e, ones)
// After:   e = f32[8] exponential(x)
//          ROOT b = f32[4,8] broadcast(e), dimensions={1}
//
// Later stages rely on these forms of what is left:
//   - Only tuples and control flow read empty arrays, and each empty array is a
//     constant, a parameter, or comes out of a tuple or control flow.
//   - A broadcast has ascending dimensions and an operand with none of size 1.
//   - No constant is a tuple, and one that repeats a value is a broadcast
//   scalar.
//
// It keeps the forms that the passes in canonical/ establish. Operands that
// lose their last user stay behind for dead-code elimination.
extern const Pass kSimplifyPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CLEANUP_SIMPLIFY_H_
