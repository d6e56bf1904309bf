#ifndef XLA_GPU_TARGET_LIBRARIES_SPEED_H_
#define XLA_GPU_TARGET_LIBRARIES_SPEED_H_

#include "absl/status/status.h"
#include "base/element_type.h"
#include "target/libraries/problems.h"
#include "target/target.h"

// How fast the libraries are, on work that they support.

namespace xla_gpu {

// Rough operations a second on a large product of `factors`.
struct ProductRates {
  double library = 0;
  double generated = 0;
};
ProductRates EstimateProductRates(const Target& target, ElementType factors,
                                  bool allows_tf32);

// Says why, if the library would run `work` far below its peak.
absl::Status CheckFast(const LibraryWork& work, const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_LIBRARIES_SPEED_H_
