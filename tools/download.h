#ifndef XLA_GPU_TOOLS_DOWNLOAD_H_
#define XLA_GPU_TOOLS_DOWNLOAD_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_gpu/xla_gpu.h"

namespace xla_gpu {

absl::StatusOr<std::vector<Literal>> Download(std::span<const Buffer> buffers);

}  // namespace xla_gpu

#endif  // XLA_GPU_TOOLS_DOWNLOAD_H_
