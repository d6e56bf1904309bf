#ifndef XLA_GPU_PASSES_CANONICAL_EXPAND_OPERATIONS_H_
#define XLA_GPU_PASSES_CANONICAL_EXPAND_OPERATIONS_H_

#include "passes/pass.h"

namespace xla_gpu {

// Spells out in common operations those that have no kernel of their own.
//
// Before:  ROOT c = f32[8] clamp(f32[] low, f32[8] x, f32[] high)
// After:   lows = f32[8] broadcast(low), dimensions={}
//          highs = f32[8] broadcast(high), dimensions={}
//          ROOT c = f32[8] clamp(lows, x, highs)
//
// It leaves none of these:
//   copy, domain, add-dependency, real, identity custom calls:  the operand
//   partition-id, replica-id, imag:                             zero
//   scalar clamp bounds and select predicates:                  broadcasts
//   map:                                                        array
//   operations the custom call TopK:                                       topk
//   bitcast-convert between widths:                             integer shifts
//
// A map whose computation is not element-wise work on scalars is an error.
extern const Pass kExpandOperationsPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CANONICAL_EXPAND_OPERATIONS_H_
