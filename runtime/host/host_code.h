#ifndef XLA_GPU_RUNTIME_HOST_HOST_CODE_H_
#define XLA_GPU_RUNTIME_HOST_HOST_CODE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace xla_gpu {

// What a `KernelHandle` of the host device points to.
struct HostKernel {
  // Runs every thread of the blocks [first_block, end_block).
  using Function = void (*)(const uint64_t* arguments, int64_t first_block,
                            int64_t end_block);
  // The most stack that a kernel uses, with a margin.
  static constexpr int64_t kStackBytes = 2 << 20;

  static HostKernel& FromHandle(KernelHandle handle) {
    return *reinterpret_cast<HostKernel*>(handle);
  }

  Function function = nullptr;
  // What a block took when last timed, or -1. It decides how many threads share
  // a grid, which has no effect on the results.
  std::atomic<int64_t> nanoseconds_per_block = -1;
};

// Links a relocatable ELF object into this process. Its undefined symbols are
// looked up in the C and math libraries.
absl::StatusOr<std::unique_ptr<LoadedCode>> LoadHostCode(
    std::string_view object);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_HOST_CODE_H_
