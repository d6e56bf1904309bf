#include "runtime/collectives/nccl_api.h"

#include <dlfcn.h>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

// The first that registers memory.
constexpr int kOldestVersion = NCCL_VERSION(2, 19, 0);

}  // namespace

absl::StatusOr<NcclApi> NcclApi::Open(const Target& target) {
  const bool is_nvidia = target.instruction_set == InstructionSet::kPtx;
  NcclApi api = {.name = is_nvidia ? "NCCL" : "RCCL"};
  const char* file = is_nvidia ? "libnccl.so.2" : "librccl.so.1";
  const auto unusable = [&](std::string_view cause) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "collectives between GPUs need %s 2.19 or later, but %s. Install it, "
        "and put the folder of %s on LD_LIBRARY_PATH.",
        api.name, cause, file));
  };
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return unusable(absl::StrFormat("it cannot be loaded (%s)", dlerror()));
  }
  const char* missing = nullptr;
  const auto find = [&](auto& entry) {
    if (!entry.FindIn(library)) missing = entry.name;
  };
#define XLA_GPU_FIND(name) find(api.name);
  XLA_GPU_NCCL_ENTRY_POINTS(XLA_GPU_FIND)
#undef XLA_GPU_FIND
  if (missing != nullptr) {
    return unusable(absl::StrFormat("this one has no %s", missing));
  }
  int version = 0;
  RETURN_IF_ERROR(api.Call(&NcclApi::GetVersion, &version));
  if (version < kOldestVersion) {
    return unusable(absl::StrFormat("this one has the version %d", version));
  }
  return api;
}

absl::Status NcclApi::Check(std::string_view call, ncclResult_t result) const {
  if (result == ncclSuccess || result == ncclInProgress)
    return absl::OkStatus();
  const bool is_outside =
      result == ncclRemoteError || result == ncclSystemError;
  return absl::Status(
      is_outside ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal,
      absl::StrFormat("%s of %s failed: %s (%s). NCCL_DEBUG=WARN shows more.",
                      call, name, GetErrorString.function(result),
                      GetLastError.function(nullptr)));
}

}  // namespace xla_gpu
