#ifndef XLA_GPU_TARGET_COMPUTE_CAPABILITY_H_
#define XLA_GPU_TARGET_COMPUTE_CAPABILITY_H_

#include <optional>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace xla_gpu {

// 90 for "sm_90". Nothing for an architecture that is not NVIDIA's.
inline std::optional<int> ComputeCapabilityOf(std::string_view architecture) {
  int capability = 0;
  if (!absl::ConsumePrefix(&architecture, "sm_") ||
      !absl::SimpleAtoi(architecture, &capability)) {
    return std::nullopt;
  }
  return capability;
}

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_COMPUTE_CAPABILITY_H_
