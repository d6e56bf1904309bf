#ifndef XLA_GPU_PASSES_LIBRARIES_ESTIMATES_H_
#define XLA_GPU_PASSES_LIBRARIES_ESTIMATES_H_

#include "hlo/computation.h"
#include "target/target.h"

// Rough times in seconds, each the longer of the arithmetic and of the traffic.

namespace xla_gpu {

struct ProductTimes {
  double generated = 0;
  double library = 0;  // If it could do all that the fusion does.
};
ProductTimes EstimateTimes(const Instruction& fusion, const Target& target,
                           bool tf32);

struct SplitCost {
  double seconds = 0;
  int launches = 0;
};
// `split` holds calls of libraries, and loose instructions that are left to
// kernels before and after them.
SplitCost EstimateSplit(const Computation& split, const Target& target,
                        bool tf32);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_LIBRARIES_ESTIMATES_H_
