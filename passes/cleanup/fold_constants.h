#ifndef XLA_GPU_PASSES_CLEANUP_FOLD_CONSTANTS_H_
#define XLA_GPU_PASSES_CLEANUP_FOLD_CONSTANTS_H_

#include "passes/pass.h"

namespace xla_gpu {

// Evaluates instructions whose operands are known at compile time.
//
// Before:  a = s32[2] constant({1, 2})
//          i = s32[2] iota(), iota_dimension=0
//          ROOT s = s32[2] add(a, i)
// After:   ROOT s = s32[2] constant({1, 3})
//
// It leaves alone what would take long to evaluate, control flow included, and
// what would make the constants grow: a kernel computes a broadcast or an iota
// faster than it loads one.
extern const Pass kFoldConstantsPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CLEANUP_FOLD_CONSTANTS_H_
