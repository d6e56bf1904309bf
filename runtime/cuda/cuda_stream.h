#ifndef XLA_GPU_RUNTIME_CUDA_CUDA_STREAM_H_
#define XLA_GPU_RUNTIME_CUDA_CUDA_STREAM_H_

#include <memory>

#include "absl/status/statusor.h"
#include "runtime/cuda/driver.h"
#include "runtime/device.h"

namespace xla_gpu {

// A stream, with its events and graphs, that is not ordered with the default
// stream of other libraries.
absl::StatusOr<std::unique_ptr<Stream>> CreateCudaStream(
    const CudaContext& context);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_CUDA_CUDA_STREAM_H_
