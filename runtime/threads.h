#ifndef XLA_GPU_RUNTIME_THREADS_H_
#define XLA_GPU_RUNTIME_THREADS_H_

#include <functional>
#include <string_view>
#include <thread>

#include "absl/status/statusor.h"

namespace xla_gpu {

// The error for a thread that the system refuses. `purpose` is such as "for a
// stream".
absl::Status NoThreadError(std::string_view purpose);

absl::StatusOr<std::thread> StartThread(std::string_view purpose,
                                        std::function<void()> function);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_THREADS_H_
