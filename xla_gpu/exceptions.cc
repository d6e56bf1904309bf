#include "xla_gpu/exceptions.h"

#include <exception>
#include <new>

#include "absl/strings/str_cat.h"

namespace xla_gpu {

absl::Status CurrentExceptionToStatus() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        "out of memory on the host. Free some, or use smaller arrays.");
  } catch (const std::exception& exception) {
    return absl::InternalError(
        absl::StrCat("unexpected exception in xla_gpu: ", exception.what()));
  } catch (...) {
    return absl::InternalError("unexpected exception in xla_gpu.");
  }
}

}  // namespace xla_gpu
