#include "tools/download.h"

#include "base/status_macros.h"

namespace xla_gpu {

absl::StatusOr<std::vector<Literal>> Download(std::span<const Buffer> buffers) {
  std::vector<Literal> arrays;
  for (const Buffer& buffer : buffers) {
    ASSIGN_OR_RETURN(arrays.emplace_back(), buffer.Download());
  }
  return arrays;
}

}  // namespace xla_gpu
