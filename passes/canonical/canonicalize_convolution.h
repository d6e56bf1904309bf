#ifndef XLA_GPU_PASSES_CANONICAL_CANONICALIZE_CONVOLUTION_H_
#define XLA_GPU_PASSES_CANONICAL_CANONICALIZE_CONVOLUTION_H_

#include "passes/pass.h"

namespace xla_gpu {

// Leaves convolutions with no batch groups, no reversed window, and operands
// that are floats or integers as the result is. Any `dim_labels` may remain.
//
// Before:  ROOT c = f32[1,8,3] convolution(f32[1,8,2] x, f32[1,2,3] w),
//              window={size=1}, dim_labels=b0f_0io->b0f
// After:   m = f32[2,3] reshape(w)
//          ROOT c = f32[1,8,3] dot(x, m),
//              lhs_contracting_dims={2}, rhs_contracting_dims={0}
//
// One that treats each position alone, as above, becomes a dot, so this pass
// precedes canonicalize-dot. Batch groups become feature groups, and
// `rhs_reversal` a reverse of the kernel.
extern const Pass kCanonicalizeConvolutionPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CANONICAL_CANONICALIZE_CONVOLUTION_H_
