#ifndef XLA_GPU_TESTS_SIM_HIP_CODE_OBJECT_H_
#define XLA_GPU_TESTS_SIM_HIP_CODE_OBJECT_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace xla_gpu::sim::hip {

struct KernelMetadata {
  // For each argument that the caller passes, its size and whether it is a
  // pointer.
  std::vector<uint64_t> argument_bytes;
  std::vector<bool> is_buffer;
  uint64_t most_threads = 0;
};

// The kernels of an image, by name. It is `DataLoss` unless it is an ELF file
// for AMD GPUs, and `FailedPrecondition` unless ROCm could also load it on
// `architecture`. Like ROCm, this trusts the sizes in the file.
absl::StatusOr<std::map<std::string, KernelMetadata>> ReadCodeObject(
    const void* image, std::string_view architecture);

}  // namespace xla_gpu::sim::hip

#endif  // XLA_GPU_TESTS_SIM_HIP_CODE_OBJECT_H_
