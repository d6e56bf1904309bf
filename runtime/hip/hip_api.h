#ifndef XLA_GPU_RUNTIME_HIP_HIP_API_H_
#define XLA_GPU_RUNTIME_HIP_HIP_API_H_

#define __HIP_PLATFORM_AMD__
// Leaves out the templates that overload hipMalloc.
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "runtime/gpu/gpu_context.h"
#include "runtime/markers.h"
#include "runtime/operation.h"

// Each entry point that is used, and its symbol. ROCm 6.3 to 7.x agree on these
// and on their structs. hipGetDeviceProperties with no suffix is ROCm 5's.
#define XLA_GPU_HIP_ENTRY_POINTS(X)                                \
  X(Init, hipInit)                                                 \
  X(RuntimeGetVersion, hipRuntimeGetVersion)                       \
  X(GetErrorName, hipGetErrorName)                                 \
  X(GetErrorString, hipGetErrorString)                             \
  X(DeviceGetCount, hipGetDeviceCount)                             \
  X(GetDeviceProperties, hipGetDevicePropertiesR0600)              \
  X(DeviceGetAttribute, hipDeviceGetAttribute)                     \
  X(DeviceCanAccessPeer, hipDeviceCanAccessPeer)                   \
  X(GetDevice, hipGetDevice)                                       \
  X(SetDevice, hipSetDevice)                                       \
  X(ModuleLoadData, hipModuleLoadData)                             \
  X(ModuleUnload, hipModuleUnload)                                 \
  X(ModuleGetFunction, hipModuleGetFunction)                       \
  X(StreamCreate, hipStreamCreateWithFlags)                        \
  X(CtxGetStreamPriorityRange, hipDeviceGetStreamPriorityRange)    \
  X(StreamCreateWithPriority, hipStreamCreateWithPriority)         \
  X(StreamBeginCapture, hipStreamBeginCapture)                     \
  X(StreamEndCapture, hipStreamEndCapture)                         \
  X(StreamDestroy, hipStreamDestroy)                               \
  X(StreamSynchronize, hipStreamSynchronize)                       \
  X(StreamWaitEvent, hipStreamWaitEvent)                           \
  X(EventCreate, hipEventCreateWithFlags)                          \
  X(EventDestroy, hipEventDestroy)                                 \
  X(EventRecord, hipEventRecord)                                   \
  X(EventQuery, hipEventQuery)                                     \
  X(EventSynchronize, hipEventSynchronize)                         \
  X(EventElapsedTime, hipEventElapsedTime)                         \
  X(LaunchKernel, hipModuleLaunchKernel)                           \
  X(MemcpyHtoDAsync, hipMemcpyHtoDAsync)                           \
  X(MemcpyDtoHAsync, hipMemcpyDtoHAsync)                           \
  X(MemcpyDtoDAsync, hipMemcpyDtoDAsync)                           \
  X(MemsetD8Async, hipMemsetD8Async)                               \
  X(MemsetD16Async, hipMemsetD16Async)                             \
  X(MemsetD32Async, hipMemsetD32Async)                             \
  X(GraphCreate, hipGraphCreate)                                   \
  X(GraphDestroy, hipGraphDestroy)                                 \
  X(GraphAddKernelNode, hipGraphAddKernelNode)                     \
  X(GraphInstantiateWithFlags, hipGraphInstantiateWithFlags)       \
  X(GraphExecDestroy, hipGraphExecDestroy)                         \
  X(GraphExecKernelNodeSetParams, hipGraphExecKernelNodeSetParams) \
  X(GraphGetNodes, hipGraphGetNodes)                               \
  X(GraphNodeGetType, hipGraphNodeGetType)                         \
  X(GraphAddChildGraphNode, hipGraphAddChildGraphNode)             \
  X(GraphLaunch, hipGraphLaunch)                                   \
  X(MemHostAlloc, hipHostMalloc)                                   \
  X(MemFreeHost, hipHostFree)                                      \
  X(MemAlloc, hipMalloc)                                           \
  X(MemFree, hipFree)                                              \
  X(MemGetAllocationGranularity, hipMemGetAllocationGranularity)   \
  X(MemAddressReserve, hipMemAddressReserve)                       \
  X(MemAddressFree, hipMemAddressFree)                             \
  X(MemCreate, hipMemCreate)                                       \
  X(MemRelease, hipMemRelease)                                     \
  X(MemMap, hipMemMap)                                             \
  X(MemUnmap, hipMemUnmap)                                         \
  X(MemSetAccess, hipMemSetAccess)

namespace xla_gpu {

class HipGraphFactory;

// The HIP runtime API for one GPU, as `GpuContext` needs it.
struct HipApi {
  using Result = hipError_t;
  using Pointer = hipDeviceptr_t;
  using PagesHandle = hipMemGenericAllocationHandle_t;
  using ModuleHandle = hipModule_t;
  using FunctionHandle = hipFunction_t;
  using StreamHandle = hipStream_t;
  using EventHandle = hipEvent_t;
  using GraphHandle = hipGraph_t;
  using NodeHandle = hipGraphNode_t;
  using ExecutableHandle = hipGraphExec_t;
  using GraphFactory = HipGraphFactory;

  static constexpr Result kSuccess = hipSuccess;
  static constexpr Result kOutOfMemory = hipErrorOutOfMemory;
  static constexpr Result kNotFound = hipErrorNotFound;
  static constexpr Result kNotReady = hipErrorNotReady;
  static constexpr auto kNonBlockingStream = hipStreamNonBlocking;
  static constexpr auto kEventWithoutTiming = hipEventDisableTiming;
  static constexpr auto kRecommendedGranularity =
      hipMemAllocationGranularityRecommended;

  static constexpr auto kCaptureOnThisThread = hipStreamCaptureModeThreadLocal;
  // HIP's graphs ignore the priorities of their nodes.
  static constexpr unsigned kUseNodePriority = 0;
  static constexpr unsigned kPinnedForAllGpus =
      hipHostMallocPortable | hipHostMallocMapped;
  static constexpr hipGraphNodeType kPlainNodeTypes[] = {hipGraphNodeTypeKernel,
                                                         hipGraphNodeTypeEmpty};

  static constexpr DriverRules kRules = {
      .most_blocks = INT32_MAX,
      .most_threads = UINT32_MAX,
      // Each update leaks about 5 KiB until its graph is destroyed.
      .most_updates = 2048,
      // Unlike CUDA, HIP does not promise this.
      .can_destroy_running_graphs = false,
      // hipMemSetAccess refuses some reservations with several mappings.
      .can_remap = false};

  // Some releases blame the device that they would have started with.
  static bool MeansNoGpu(Result result) {
    return result == hipErrorNoDevice || result == hipErrorInvalidDevice;
  }

  static bool RefusesImage(Result result) {
    return result == hipErrorNoBinaryForGpu || result == hipErrorInvalidImage;
  }

  // The name and the meaning of an error.
  std::pair<const char*, const char*> Explain(Result result) const {
    return {GetErrorName.function(result), GetErrorString.function(result)};
  }

  absl::StatusOr<std::string> NameOf(int ordinal) const {
    hipDeviceProp_t properties{};
    RETURN_IF_ERROR(
        CallDriver(*this, &HipApi::GetDeviceProperties, &properties, ordinal));
    // ROCm takes names from a table, which may not be installed.
    return properties.name[0] != '\0' ? properties.name : "AMD GPU";
  }

  template <typename Call>
  Result OnDevice(const Call& call) const {
    int previous = 0;
    Result result = GetDevice.function(&previous);
    if (result != kSuccess) return result;
    if (previous == device) return call();
    result = SetDevice.function(device);
    if (result != kSuccess) return result;
    // Even if this fails the call counts as done, or what it made would leak.
    const absl::Cleanup restore = [&] {
      static_cast<void>(SetDevice.function(previous));
    };
    return call();
  }

  hipMemAllocationProp PageProperties() const {
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, device};
    return properties;
  }

  static hipMemAccessDesc FullAccess(int user) {
    return {{hipMemLocationTypeDevice, user}, hipMemAccessFlagsProtReadWrite};
  }

  static hipKernelNodeParams KernelNode(const LaunchOperation& launch,
                                        void** arguments) {
    const LaunchExtras& extras = launch.extras;
    return {
        .blockDim = dim3(launch.threads, extras.threads_y, extras.threads_z),
        .func = reinterpret_cast<void*>(launch.kernel),
        .gridDim = dim3(launch.blocks, extras.blocks_y, extras.blocks_z),
        .kernelParams = arguments,
        .sharedMemBytes = static_cast<unsigned>(extras.shared_bytes)};
  }

  int device = 0;
  std::optional<Markers> markers;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration.
#define XLA_GPU_DECLARE(name, symbol) \
  EntryPoint<decltype(&symbol)> name = {#symbol};
  // NOLINTEND(bugprone-macro-parentheses)
  XLA_GPU_HIP_ENTRY_POINTS(XLA_GPU_DECLARE)
#undef XLA_GPU_DECLARE
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HIP_HIP_API_H_
