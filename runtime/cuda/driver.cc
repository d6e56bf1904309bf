#include "runtime/cuda/driver.h"

#include <dlfcn.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

// The first to have every entry point that is used, and to compile PTX 8.0.
constexpr int kOldestDriver = 12000;

template <typename Function>
Function FindExport(void* library, const char* name) {
  return reinterpret_cast<Function>(dlsym(library, name));
}

absl::Status CheckVersion(void* library) {
  const auto get_version =
      FindExport<PFN_cuDriverGetVersion_v2020>(library, "cuDriverGetVersion");
  int version = 0;
  if (get_version == nullptr || get_version(&version) != CUDA_SUCCESS) {
    return absl::FailedPreconditionError(
        "libcuda.so.1 does not report a version, so it may be the toolkit's "
        "stub. Take its folder out of LD_LIBRARY_PATH.");
  }
  if (version >= kOldestDriver) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the NVIDIA driver supports CUDA %d.%d, but %d.0 or later is needed. "
      "Upgrade the driver, or use the host device.",
      version / 1000, version % 1000 / 10, kOldestDriver / 1000));
}

absl::StatusOr<void*> FindEntryPoint(PFN_cuGetProcAddress_v12000 get_address,
                                     const char* name, int version) {
  void* function = nullptr;
  CUdriverProcAddressQueryResult found{};
  // The versions in the table are those without a per-thread default stream.
  if (get_address == nullptr ||
      get_address(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                  &found) != CUDA_SUCCESS ||
      function == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("the NVIDIA driver lacks ", name, " of version ", version,
                     ". Reinstall the driver, or use the host device."));
  }
  return function;
}

}  // namespace

absl::StatusOr<CudaDriver> CudaDriver::Open() {
  // Never closed: the driver has threads of its own.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("no NVIDIA driver was found (", dlerror(),
                     "). Install one, or use the host device."));
  }
  RETURN_IF_ERROR(CheckVersion(library));

  const auto get_address =
      FindExport<PFN_cuGetProcAddress_v12000>(library, "cuGetProcAddress_v2");
  CudaDriver driver;
  absl::Status resolved;
  const auto resolve = [&]<typename Function>(EntryPoint<Function>& entry,
                                              int version) {
    const absl::StatusOr<void*> function =
        FindEntryPoint(get_address, entry.name, version);
    resolved.Update(function.status());
    entry.function = reinterpret_cast<Function>(function.value_or(nullptr));
  };
#define XLA_GPU_RESOLVE(name, version) resolve(driver.name, version);
  XLA_GPU_CUDA_ENTRY_POINTS(XLA_GPU_RESOLVE)
#undef XLA_GPU_RESOLVE
  RETURN_IF_ERROR(resolved);

  const CUresult initialised = driver.Init.function(0);
  int count = 0;
  if (initialised != CUDA_ERROR_NO_DEVICE) {
    RETURN_IF_ERROR(driver.ToStatus(initialised, driver.Init.name));
    RETURN_IF_ERROR(driver.Call(driver.DeviceGetCount, &count));
  }
  if (count == 0) {
    return absl::NotFoundError(
        "the NVIDIA driver sees no GPU. Check `nvidia-smi` and "
        "CUDA_VISIBLE_DEVICES, or use the host device.");
  }
  return driver;
}

absl::Status CudaDriver::ToStatus(CUresult result, const char* call) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  const char* meaning = nullptr;
  GetErrorName.function(result, &name);
  GetErrorString.function(result, &meaning);
  return absl::Status(
      result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                         : absl::StatusCode::kInternal,
      absl::StrFormat("%s failed with %s (%d): %s", call,
                      name != nullptr ? name : "an unknown error", result,
                      meaning != nullptr ? meaning : "no description"));
}

absl::StatusOr<std::unique_ptr<CudaContext>> CudaContext::Retain(
    const CudaDriver& driver, CUdevice device) {
  CUcontext handle = nullptr;
  RETURN_IF_ERROR(driver.Call(driver.DevicePrimaryCtxRetain, &handle, device));
  return std::unique_ptr<CudaContext>(new CudaContext(driver, device, handle));
}

CudaContext::~CudaContext() {
  driver_.DevicePrimaryCtxRelease.function(device_);
}

}  // namespace xla_gpu
