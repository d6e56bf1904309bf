#ifndef XLA_GPU_RUNTIME_OPERATION_H_
#define XLA_GPU_RUNTIME_OPERATION_H_

#include <cstdint>
#include <variant>
#include <vector>

namespace xla_gpu {

using DeviceAddress = uint64_t;

// The entry point of a kernel on one device. Only its platform looks inside.
enum class KernelHandle : uintptr_t {};

// Runs a one-dimensional grid. Every argument takes 8 bytes.
struct LaunchOperation {
  KernelHandle kernel{};
  int64_t blocks = 0;
  int threads = 0;
  std::vector<uint64_t> arguments;
};

// The two ranges do not overlap.
struct CopyOperation {
  DeviceAddress from = 0;
  DeviceAddress to = 0;
  int64_t bytes = 0;
};

// Repeats the low `pattern_bytes` (1, 2 or 4) of `pattern`. The address and the
// size are multiples of that.
struct FillOperation {
  DeviceAddress to = 0;
  int64_t bytes = 0;
  uint32_t pattern = 0;
  int pattern_bytes = 1;
};

// What a device does, on a stream or as a node of a graph. Drivers refuse empty
// grids and ranges, so no operation has one.
using Operation = std::variant<LaunchOperation, CopyOperation, FillOperation>;

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_OPERATION_H_
