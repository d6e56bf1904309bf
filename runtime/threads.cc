#include "runtime/threads.h"

#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

namespace xla_gpu {

absl::Status NoThreadError(std::string_view purpose) {
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot start a thread ", purpose,
                   ". Raise the limit on processes (`ulimit -u`) or on address "
                   "space (`ulimit -v`)."));
}

absl::StatusOr<std::thread> StartThread(std::string_view purpose,
                                        std::function<void()> function) {
  try {
    return std::thread(std::move(function));
  } catch (const std::system_error&) {
    return NoThreadError(purpose);
  }
}

}  // namespace xla_gpu
