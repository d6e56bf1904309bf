#include "runtime/cuda/cuda_device.h"

#include <dlfcn.h>

#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/cuda/cuda_api.h"
#include "runtime/cuda/cuda_graph.h"
#include "runtime/gpu/gpu_device.h"

namespace xla_gpu {
namespace {

// The first to have every entry point that is used, and to compile PTX 8.0.
constexpr int kOldestDriver = 12000;
// The first whose conditional nodes can switch, and have empty bodies.
constexpr int kOldestDriverWithControl = 12080;

absl::StatusOr<int> CheckVersion(void* library) {
  EntryPoint<PFN_cuDriverGetVersion_v2020> get_version = {"cuDriverGetVersion"};
  int version = 0;
  if (!get_version.FindIn(library) ||
      get_version.function(&version) != CUDA_SUCCESS) {
    return absl::FailedPreconditionError(
        "libcuda.so.1 does not report a version, so it may be the toolkit's "
        "stub. Take its folder out of LD_LIBRARY_PATH.");
  }
  if (version >= kOldestDriver) return version;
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

absl::StatusOr<CudaApi> OpenDriver() {
  // Never closed: the driver has threads of its own.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("no NVIDIA driver was found (", dlerror(),
                     "). Install one, or use the host device."));
  }
  ASSIGN_OR_RETURN(const int driver_version, CheckVersion(library));

  EntryPoint<PFN_cuGetProcAddress_v12000> get_address = {"cuGetProcAddress_v2"};
  get_address.FindIn(library);
  CudaApi api;
  absl::Status resolved;
  const auto resolve = [&]<typename Function>(EntryPoint<Function>& entry,
                                              int version) {
    const absl::StatusOr<void*> function =
        FindEntryPoint(get_address.function, entry.name, version);
    resolved.Update(function.status());
    entry.function = reinterpret_cast<Function>(function.value_or(nullptr));
  };
#define XLA_GPU_RESOLVE(name, version) resolve(api.name, version);
  XLA_GPU_CUDA_ENTRY_POINTS(XLA_GPU_RESOLVE)
  if (driver_version >= kOldestDriverWithControl) {
    XLA_GPU_CUDA_CONTROL_ENTRY_POINTS(XLA_GPU_RESOLVE)
  }
#undef XLA_GPU_RESOLVE
  RETURN_IF_ERROR(resolved);
  return api;
}

absl::StatusOr<int> Query(const CudaApi& api, CUdevice_attribute attribute) {
  int value = 0;
  RETURN_IF_ERROR(CallDriver(api, &CudaApi::DeviceGetAttribute, &value,
                             attribute, api.device));
  return value;
}

absl::StatusOr<Target> TargetOf(const CudaApi& api, int ordinal) {
  ASSIGN_OR_RETURN(const std::string name, api.NameOf(ordinal));
  ASSIGN_OR_RETURN(const int major,
                   Query(api, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  ASSIGN_OR_RETURN(const int minor,
                   Query(api, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  ASSIGN_OR_RETURN(const int multiprocessors,
                   Query(api, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  return NvidiaTarget(name, major, minor, multiprocessors);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal) {
  ASSIGN_OR_RETURN(CudaApi api, OpenDriver());
  RETURN_IF_ERROR(FindGpu(api, ordinal, "the NVIDIA driver",
                          "`nvidia-smi` and CUDA_VISIBLE_DEVICES"));
  RETURN_IF_ERROR(CallDriver(api, &CudaApi::DeviceGet, &api.device, ordinal));
  ASSIGN_OR_RETURN(Target target, TargetOf(api, ordinal));
  target.graphs_take_control = api.GraphAddNode.function != nullptr;
  ASSIGN_OR_RETURN(
      const int has_virtual_memory,
      Query(api, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED));
  // NVIDIA's profilers announce themselves by this variable.
  if (std::getenv("NVTX_INJECTION64_PATH") != nullptr) {
    api.markers = Markers::Find("nvtxRangePushA", "nvtxRangePop",
                                {"libnvtx3interop.so.1", "libnvToolsExt.so.1"},
                                /*flags=*/0);
  }
  size_t capacity_bytes = 0;
  RETURN_IF_ERROR(
      CallDriver(api, &CudaApi::DeviceTotalMem, &capacity_bytes, api.device));

  CUcontext context = nullptr;
  RETURN_IF_ERROR(
      CallDriver(api, &CudaApi::DevicePrimaryCtxRetain, &context, api.device));
  api.context.reset(context,
                    [release = api.DevicePrimaryCtxRelease.function,
                     device = api.device](CUcontext) { release(device); });
  return GpuDevice<CudaApi>::Create(std::move(api), std::move(target),
                                    capacity_bytes, has_virtual_memory != 0);
}

}  // namespace xla_gpu
