#ifndef XLA_GPU_CODEGEN_LOWERING_GRID_LIMITS_H_
#define XLA_GPU_CODEGEN_LOWERING_GRID_LIMITS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "target/target.h"

namespace xla_gpu {

// Fails if the driver of `target` would refuse a launch that has so many
// `blocks` of `threads` along one axis.
absl::Status CheckThreadsInGrid(const Target& target, int64_t blocks,
                                int threads);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_LOWERING_GRID_LIMITS_H_
