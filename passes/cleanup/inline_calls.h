#ifndef XLA_GPU_PASSES_CLEANUP_INLINE_CALLS_H_
#define XLA_GPU_PASSES_CLEANUP_INLINE_CALLS_H_

#include "passes/pass.h"

namespace xla_gpu {

// Inlines every call, and every fusion that came with the input.
//
// Before:  square { p = f32[8] parameter(0)
//                   ROOT m = f32[8] multiply(p, p) }
//          ROOT c = f32[8] call(x), to_apply=square
// After:   ROOT m = f32[8] multiply(x, x)
//
// Afterwards each loop body, loop condition and branch has exactly one call
// site, so that later passes may specialise it and give it buffers. Combiners
// and comparators may still be shared.
//
// Nested calls can multiply a program's size. One that would grow by millions
// of instructions is an error.
extern const Pass kInlineCallsPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CLEANUP_INLINE_CALLS_H_
