#ifndef XLA_GPU_BASE_REPLACE_FILE_H_
#define XLA_GPU_BASE_REPLACE_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace xla_gpu {

// Like `WriteFile`, but in one step: whoever reads `path`, even while several
// write it, finds one whole version. A link there is itself replaced.
absl::Status ReplaceFile(const std::string& path, std::string_view contents);

// The same for a path that a user gave: a link to a file keeps pointing at it,
// and a device or a pipe is only written to.
absl::Status ReplaceUsersFile(const std::string& path,
                              std::string_view contents);

}  // namespace xla_gpu

#endif  // XLA_GPU_BASE_REPLACE_FILE_H_
