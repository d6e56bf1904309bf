#include "runtime/hip/hip_device.h"

#include <dlfcn.h>

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/hip/hip_api.h"
#include "runtime/hip/hip_graph.h"

namespace xla_gpu {
namespace {

constexpr int kMajorVersionUnit = 10'000'000;
constexpr int kMinorVersionUnit = 100'000;
constexpr int kOldestRuntime = 6 * kMajorVersionUnit + 3 * kMinorVersionUnit;

absl::StatusOr<void*> OpenLibrary() {
  std::string first_error;
  // ROCm's installer leaves its folder out of the search path.
  for (const char* folder : {"", "/opt/rocm/lib/"}) {
    // Other major versions lay their structs out differently.
    for (const char* name : {"libamdhip64.so.7", "libamdhip64.so.6"}) {
      // Never closed: the runtime has threads of its own.
      void* library =
          dlopen(absl::StrCat(folder, name).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (library != nullptr) return library;
      if (first_error.empty()) first_error = dlerror();
    }
  }
  return absl::NotFoundError(absl::StrCat(
      "ROCm 6 or 7 was not found (", first_error,
      "). Install it, add its lib folder to LD_LIBRARY_PATH, or use the host "
      "device."));
}

absl::StatusOr<HipApi> OpenRuntime() {
  ASSIGN_OR_RETURN(void* library, OpenLibrary());
  HipApi api;
  const char* missing = nullptr;
  const auto resolve = [&](auto& entry) {
    if (!entry.FindIn(library)) missing = entry.name;
  };
#define XLA_GPU_RESOLVE(name, symbol) resolve(api.name);
  XLA_GPU_HIP_ENTRY_POINTS(XLA_GPU_RESOLVE)
#undef XLA_GPU_RESOLVE
  if (missing == nullptr) return api;
  return absl::FailedPreconditionError(
      absl::StrCat("ROCm's libamdhip64 lacks ", missing,
                   ". Install ROCm 6.3 or later, or use the host device."));
}

absl::Status CheckVersion(const HipApi& api) {
  int version = 0;
  RETURN_IF_ERROR(CallDriver(api, &HipApi::RuntimeGetVersion, &version));
  if (version >= kOldestRuntime) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "ROCm's HIP has version %d.%d, but 6.3 or later is needed. Upgrade ROCm, "
      "or use the host device.",
      version / kMajorVersionUnit,
      version % kMajorVersionUnit / kMinorVersionUnit));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenHipDevice(int ordinal) {
  ASSIGN_OR_RETURN(HipApi api, OpenRuntime());
  RETURN_IF_ERROR(
      FindGpu(api, ordinal, "ROCm", "`rocminfo` and HIP_VISIBLE_DEVICES"));
  RETURN_IF_ERROR(CheckVersion(api));
  api.device = ordinal;
  // ROCm's profilers load one of these before the program starts.
  api.markers = Markers::Find("roctxRangePushA", "roctxRangePop",
                              {"librocprofiler-sdk-roctx.so", "libroctx64.so"},
                              RTLD_NOLOAD);

  hipDeviceProp_t properties{};
  RETURN_IF_ERROR(
      CallDriver(api, &HipApi::GetDeviceProperties, &properties, ordinal));
  ASSIGN_OR_RETURN(const std::string name, api.NameOf(ordinal));
  ASSIGN_OR_RETURN(Target target, AmdTarget(name, properties.gcnArchName,
                                            properties.multiProcessorCount));
  int has_virtual_memory = 0;
  RETURN_IF_ERROR(
      CallDriver(api, &HipApi::DeviceGetAttribute, &has_virtual_memory,
                 hipDeviceAttributeVirtualMemoryManagementSupported, ordinal));
  return GpuDevice<HipApi>::Create(api, std::move(target),
                                   properties.totalGlobalMem,
                                   has_virtual_memory != 0);
}

}  // namespace xla_gpu
