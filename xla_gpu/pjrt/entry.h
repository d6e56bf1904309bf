#ifndef XLA_GPU_XLA_GPU_PJRT_ENTRY_H_
#define XLA_GPU_XLA_GPU_PJRT_ENTRY_H_

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "absl/status/status.h"
#include "xla/pjrt/c/pjrt_c_api.h"
#include "xla_gpu/completion.h"
#include "xla_gpu/exceptions.h"

// What all functions of the PJRT table share: errors, events, and the way in
// from C.

struct PJRT_Error {
  absl::Status status;
};

struct PJRT_Event {
  xla_gpu::Completion completion;
  // If not OK, the event has failed from the start.
  absl::Status failure;
};

namespace xla_gpu::pjrt {

// Null for success.
PJRT_Error* ToError(absl::Status status);
PJRT_Error* OldCallerError();

// Calls `kFunction`, which takes `Args&` and returns a status or nothing.
// Callers built on a later header pass a larger struct.
template <typename Args, size_t kSize, auto kFunction>
PJRT_Error* Enter(Args* args) noexcept {
  try {
    if (args->struct_size < kSize) return OldCallerError();
    if constexpr (std::is_void_v<decltype(kFunction(*args))>) {
      kFunction(*args);
      return nullptr;
    } else {
      return ToError(kFunction(*args));
    }
  } catch (...) {
    return ToError(CurrentExceptionToStatus());
  }
}

// Sets the slot `PJRT_<name>` of the table `api` to a function or a lambda.
#define XLA_GPU_SERVE(api, name, ...)            \
  (api).PJRT_##name =                            \
      ::xla_gpu::pjrt::Enter<PJRT_##name##_Args, \
                             PJRT_##name##_Args_STRUCT_SIZE, __VA_ARGS__>

// Points a pair of output fields at `text`, which must outlive the call.
inline void Lend(std::string_view text, const char*& data, size_t& size) {
  data = text.data();
  size = text.size();
}

// A named value that points at `name` and `text`.
PJRT_NamedValue NamedString(std::string_view name, std::string_view text);

// Each fills its part of the table.
void ServeErrorsAndEvents(PJRT_Api& api);
void ServeClient(PJRT_Api& api);
void ServeDevices(PJRT_Api& api);
void ServeBuffers(PJRT_Api& api);
void ServeTransfers(PJRT_Api& api);
void ServeCompiling(PJRT_Api& api);
void ServeExecution(PJRT_Api& api);
void ServeExecutableQueries(PJRT_Api& api);

}  // namespace xla_gpu::pjrt

#endif  // XLA_GPU_XLA_GPU_PJRT_ENTRY_H_
