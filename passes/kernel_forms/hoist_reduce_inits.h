#ifndef XLA_GPU_PASSES_KERNEL_FORMS_HOIST_REDUCE_INITS_H_
#define XLA_GPU_PASSES_KERNEL_FORMS_HOIST_REDUCE_INITS_H_

#include <optional>

#include "hlo/literal.h"
#include "passes/pass.h"

namespace xla_gpu {

// Every thread of a reduction starts from the initial value. Where that could
// count more than once, this applies it once, afterwards.
//
// Before:  r = reduce(x, five), to_apply=add
// After:   r = add(broadcast(five), reduce(x, zero))
//
// It knows sums, products and xor. With other combiners, either repeating the
// value is harmless (max, and), or HLO requires it to be the identity.
extern const Pass kHoistReduceInitsPass;

// The value that leaves others unchanged under `combiner`, if that is a plain
// sum, product or xor.
std::optional<Literal> IdentityOf(const Computation& combiner);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_KERNEL_FORMS_HOIST_REDUCE_INITS_H_
