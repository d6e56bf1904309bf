#ifndef XLA_GPU_PASSES_CANONICAL_CHECK_SUPPORTED_H_
#define XLA_GPU_PASSES_CANONICAL_CHECK_SUPPORTED_H_

#include "passes/pass.h"

namespace xla_gpu {

// Changes nothing. Fails, naming the operation and its line, on the first
// instruction that parses but cannot run: a dynamic dimension, a malformed
// custom call, a collective within a combiner.
//
// It follows dead-code elimination, so that only what would run is held against
// a program. Later passes rely on it.
extern const Pass kCheckSupportedPass;

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_CANONICAL_CHECK_SUPPORTED_H_
