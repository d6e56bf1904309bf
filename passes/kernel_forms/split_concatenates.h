#ifndef XLA_GPU_PASSES_KERNEL_FORMS_SPLIT_CONCATENATES_H_
#define XLA_GPU_PASSES_KERNEL_FORMS_SPLIT_CONCATENATES_H_

#include "passes/pass.h"

namespace xla_gpu {

// Turns a concatenate of very many operands into a tree of them, since a kernel
// takes only so many arguments.
//
// Before:  c = concatenate(x0, ..., x99)
// After:   a = concatenate(x0, ..., x63)
//          b = concatenate(x64, ..., x99)
//          c = concatenate(a, b)
extern const Pass kSplitConcatenatesPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_KERNEL_FORMS_SPLIT_CONCATENATES_H_
