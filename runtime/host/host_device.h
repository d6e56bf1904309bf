#ifndef XLA_GPU_RUNTIME_HOST_HOST_DEVICE_H_
#define XLA_GPU_RUNTIME_HOST_HOST_DEVICE_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace xla_gpu {

// The checking mode runs kernels with a GPU's sizes, on poisoned and fenced
// buffers, and runs blocks and graph nodes one at a time in a random order that
// respects the edges. A missing edge or an overrun then fails on any machine.
struct HostChecking {
  int warp_size = 32;
  uint64_t seed = 0;
};

// This machine's processor and memory as a device.
absl::StatusOr<std::unique_ptr<Device>> OpenHostDevice(
    std::optional<HostChecking> checking = std::nullopt);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_HOST_DEVICE_H_
