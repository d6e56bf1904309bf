#ifndef XLA_GPU_PASSES_CLEANUP_CSE_H_
#define XLA_GPU_PASSES_CLEANUP_CSE_H_

#include "passes/pass.h"

namespace xla_gpu {

// Merges the instructions of a computation that compute the same value.
//
// Before:  a = f32[8] add(x, y)
//          b = f32[8] add(y, x)
//          ROOT m = f32[8] multiply(a, b)
// After:   a = f32[8] add(x, y)
//          ROOT m = f32[8] multiply(a, a)
//
// Two combiners that do the same count as one. Side effects, custom calls,
// control flow, copies and optimisation barriers are never merged.
extern const Pass kCsePass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CLEANUP_CSE_H_
