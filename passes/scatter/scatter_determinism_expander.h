#ifndef XLA_GPU_PASSES_SCATTER_SCATTER_DETERMINISM_EXPANDER_H_
#define XLA_GPU_PASSES_SCATTER_SCATTER_DETERMINISM_EXPANDER_H_

#include "passes/pass.h"

namespace xla_gpu {

// Gives each scatter whose updates may collide a form that kernels apply in a
// fixed order, at a speed that does not depend on the indices. In general it
// sorts one key for each row of updates, on the bits that a key can have.
//
// Before:  ROOT s = f32[1000,64] scatter(x, s32[4096,1] i, f32[4096,64] u), ...
// After:   keys = u16[1,4096] ...  // i, or 1000 where that is out of range
//          sorted = (u16[1,4096], s32[1,4096]) sort(keys, iota), is_stable=true
//          rows = f32[1,4096,64] gather(u, get-tuple-element(sorted, 1)), ...
//          ROOT s = f32[1000,64] scatter(x, get-tuple-element(sorted, 0),
//              rows), indices_are_sorted=true, ...
//
// Fusion then puts the gather into the scatter's kernel. expansions.h has the
// cheaper rewrites that are tried first. A scatter that has a `ScatterMethod`
// as it stands, such as one of unique indices or of integer sums, is left
// alone. A combiner that is not known to be associative gets a remark.
extern const Pass kScatterDeterminismExpanderPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_SCATTER_SCATTER_DETERMINISM_EXPANDER_H_
