#ifndef XLA_GPU_TARGET_REJECTED_H_
#define XLA_GPU_TARGET_REJECTED_H_

#include "absl/status/status.h"
#include "absl/strings/str_format.h"

namespace xla_gpu {

// Says why a target cannot run a config. The caller adds the place.
template <typename... Arguments>
absl::Status Rejected(const absl::FormatSpec<Arguments...>& format,
                      const Arguments&... arguments) {
  return absl::InvalidArgumentError(absl::StrFormat(format, arguments...));
}

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_REJECTED_H_
