#ifndef XLA_GPU_RUNTIME_HOST_SYSTEM_MEMORY_H_
#define XLA_GPU_RUNTIME_HOST_SYSTEM_MEMORY_H_

#include <cstdint>
#include <string>

namespace xla_gpu {

// The bytes that this process can still take without being killed: the least of
// what the machine has available and of what each of its control groups allows.
// `root` is put before the paths in /proc and /sys.
int64_t AvailableSystemMemory(const std::string& root = "");

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_SYSTEM_MEMORY_H_
