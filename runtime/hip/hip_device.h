#ifndef XLA_GPU_RUNTIME_HIP_HIP_DEVICE_H_
#define XLA_GPU_RUNTIME_HIP_HIP_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace xla_gpu {

// An AMD GPU, by its position among those that ROCm sees. `NotFound`
// if there is no ROCm or no such GPU.
absl::StatusOr<std::unique_ptr<Device>> OpenHipDevice(int ordinal = 0);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HIP_HIP_DEVICE_H_
