#ifndef XLA_GPU_RUNTIME_CUDA_CUDA_DEVICE_H_
#define XLA_GPU_RUNTIME_CUDA_CUDA_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace xla_gpu {

// An NVIDIA GPU, by its position among those that the driver sees. `NotFound`
// if there is no driver or no such GPU.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal = 0);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_CUDA_CUDA_DEVICE_H_
