#ifndef XLA_GPU_XLA_GPU_EXCEPTIONS_H_
#define XLA_GPU_XLA_GPU_EXCEPTIONS_H_

#include "absl/status/status.h"

namespace xla_gpu {

// For use in a `catch` block.
absl::Status CurrentExceptionToStatus();

// Calls `function`, which returns a `Status` or a `StatusOr`, where nothing
// could catch what the heap or a custom call throws.
template <typename Function>
auto CatchExceptions(const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (...) {
    return CurrentExceptionToStatus();
  }
}

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_EXCEPTIONS_H_
