#ifndef XLA_GPU_RUNTIME_HOST_HOST_MEMORY_H_
#define XLA_GPU_RUNTIME_HOST_HOST_MEMORY_H_

#include <memory>

#include "absl/status/statusor.h"
#include "runtime/virtual_memory.h"

namespace xla_gpu {

// Virtual memory through `memfd` and `mmap`. Pages are committed when they are
// created, and refused if the machine or the process's control groups lack
// them, since the kernel's own answer to a shortage is to kill the process.
absl::StatusOr<std::unique_ptr<VirtualMemory>> CreateHostMemory();

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_HOST_MEMORY_H_
