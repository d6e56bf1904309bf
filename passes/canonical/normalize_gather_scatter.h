#ifndef XLA_GPU_PASSES_CANONICAL_NORMALIZE_GATHER_SCATTER_H_
#define XLA_GPU_PASSES_CANONICAL_NORMALIZE_GATHER_SCATTER_H_

#include "passes/pass.h"

namespace xla_gpu {

// Removes batching dimensions from gathers and scatters, by making the position
// in the batch one more component of each index.
//
// Before:  ROOT g = f32[4] gather(f32[4,9] x, s32[4,1] i),
//              collapsed_slice_dims={1}, start_index_map={1},
//              operand_batching_dims={0}, start_indices_batching_dims={0}, ...
// After:   row = s32[4,1] iota(), iota_dimension=0
//          both = s32[4,2] concatenate(row, i), dimensions={1}
//          ROOT g = f32[4] gather(x, both),
//              collapsed_slice_dims={0,1}, start_index_map={0,1}, ...
//
// Indices too narrow to count the batch are widened. Unique indices stay
// unique; sorted ones are no longer known to be.
extern const Pass kNormalizeGatherScatterPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CANONICAL_NORMALIZE_GATHER_SCATTER_H_
