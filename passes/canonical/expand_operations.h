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
// It replaces these, except a copy to a memory space and, where there are
// several devices, their ids:
//   copy, domain, add-dependency:              the operand
//   identity custom calls, real of a real:     the operand
//   partition-id, replica-id, imag of a real:  zero
//   get-dimension-size:                        a constant
//   scalar clamp bounds, select predicates:    broadcasts
//   map:                                       array operations
//   batch norms:                               reductions and arithmetic
//   the custom call TopK:                      topk
//   the custom call ApproxTopK:                a sort and slices
//
// A map whose computation is not element-wise work on scalars is an error.
extern const Pass kExpandOperationsPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CANONICAL_EXPAND_OPERATIONS_H_
