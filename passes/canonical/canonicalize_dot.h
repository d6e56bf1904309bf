#ifndef XLA_GPU_PASSES_CANONICAL_CANONICALIZE_DOT_H_
#define XLA_GPU_PASSES_CANONICAL_CANONICALIZE_DOT_H_

#include "passes/pass.h"

namespace xla_gpu {

// Leaves one form of dot: [B,M,K] x [B,K,N] -> [B,M,N].
//
// Before:  ROOT d = f32[2,3,5] dot(f32[2,3,4] x, f32[5,4] y),
//              lhs_contracting_dims={2}, rhs_contracting_dims={1}
// After:   lhs = f32[1,6,4] reshape(x)
//          t = f32[4,5] transpose(y), dimensions={1,0}
//          rhs = f32[1,4,5] reshape(t)
//          d = f32[1,6,5] dot(lhs, rhs), lhs_batch_dims={0}, ...
//          ROOT r = f32[2,3,5] reshape(d)
//
// The transposes and reshapes later fuse into the dot's kernel. Operands are
// floats if the result is, and integers if it is; their widths may differ.
//
// Where M or N is 1, K is at most 1, or the type is pred, tiles have nothing to
// reuse. Such a dot becomes a multiply and a reduce in the accumulator's type,
// which reads the larger operand in its own order. On a GPU, so does one with
// up to four rows or columns that no intrinsic fits. A `lowering_config` keeps
// even a narrow dot one.
extern const Pass kCanonicalizeDotPass;

// Whether the pass makes a multiply and a reduce of `dot`, whose operands and
// result are floats.
bool BecomesReduction(const Instruction& dot, const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CANONICAL_CANONICALIZE_DOT_H_
