#ifndef XLA_GPU_RUNTIME_BYTE_SIZE_H_
#define XLA_GPU_RUNTIME_BYTE_SIZE_H_

#include <cstdint>
#include <string>

namespace xla_gpu {

// "512 B", "1.5 MiB".
std::string ReadableBytes(int64_t bytes);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_BYTE_SIZE_H_
