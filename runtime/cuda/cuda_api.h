#ifndef XLA_GPU_RUNTIME_CUDA_CUDA_API_H_
#define XLA_GPU_RUNTIME_CUDA_CUDA_API_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "runtime/gpu/gpu_context.h"
#include "runtime/markers.h"
#include "runtime/operation.h"

// Each entry point that is used, with the version of its signature. The one
// number picks both the type and the function that the driver hands out.
#define XLA_GPU_CUDA_ENTRY_POINTS(X)         \
  X(Init, 2000)                              \
  X(GetErrorName, 6000)                      \
  X(GetErrorString, 6000)                    \
  X(DeviceGet, 2000)                         \
  X(DeviceGetCount, 2000)                    \
  X(DeviceGetName, 2000)                     \
  X(DeviceGetAttribute, 2000)                \
  X(DeviceCanAccessPeer, 4000)               \
  X(DeviceTotalMem, 3020)                    \
  X(DevicePrimaryCtxRetain, 7000)            \
  X(DevicePrimaryCtxRelease, 11000)          \
  X(CtxPushCurrent, 4000)                    \
  X(CtxPopCurrent, 4000)                     \
  X(ModuleLoadData, 2000)                    \
  X(ModuleUnload, 2000)                      \
  X(ModuleGetFunction, 2000)                 \
  X(FuncSetAttribute, 9000)                  \
  X(StreamCreate, 2000)                      \
  X(CtxGetStreamPriorityRange, 5050)         \
  X(StreamCreateWithPriority, 5050)          \
  X(StreamBeginCapture, 10010)               \
  X(StreamEndCapture, 10000)                 \
  X(StreamDestroy, 4000)                     \
  X(StreamSynchronize, 2000)                 \
  X(StreamWaitEvent, 3020)                   \
  X(EventCreate, 2000)                       \
  X(EventDestroy, 4000)                      \
  X(EventRecord, 2000)                       \
  X(EventQuery, 2000)                        \
  X(EventSynchronize, 2000)                  \
  X(EventElapsedTime, 2000)                  \
  X(LaunchKernel, 4000)                      \
  X(MemcpyHtoDAsync, 3020)                   \
  X(MemcpyDtoHAsync, 3020)                   \
  X(MemcpyDtoDAsync, 3020)                   \
  X(MemsetD8Async, 3020)                     \
  X(MemsetD16Async, 3020)                    \
  X(MemsetD32Async, 3020)                    \
  X(GraphCreate, 10000)                      \
  X(GraphDestroy, 10000)                     \
  X(GraphAddKernelNode, 12000)               \
  X(GraphInstantiateWithFlags, 11040)        \
  X(GraphExecDestroy, 10000)                 \
  X(GraphExecKernelNodeSetParams, 12000)     \
  X(GraphGetNodes, 10000)                    \
  X(GraphNodeGetType, 10000)                 \
  X(GraphAddChildGraphNode, 10000)           \
  X(GraphExecChildGraphNodeSetParams, 11010) \
  X(GraphLaunch, 10000)                      \
  X(MemHostAlloc, 2020)                      \
  X(MemFreeHost, 2000)                       \
  X(MemAlloc, 3020)                          \
  X(MemFree, 3020)                           \
  X(MemGetAllocationGranularity, 10020)      \
  X(MemAddressReserve, 10020)                \
  X(MemAddressFree, 10020)                   \
  X(MemCreate, 10020)                        \
  X(MemRelease, 10020)                       \
  X(MemMap, 10020)                           \
  X(MemUnmap, 10020)                         \
  X(MemSetAccess, 10020)

// Those of conditional nodes, which are left null on older drivers.
#define XLA_GPU_CUDA_CONTROL_ENTRY_POINTS(X) \
  X(GraphConditionalHandleCreate, 12030)     \
  X(GraphAddNode, 12030)

namespace xla_gpu {

class CudaGraphFactory;

// The CUDA driver API for one GPU, as `GpuContext` needs it.
struct CudaApi {
  using Result = CUresult;
  using Pointer = CUdeviceptr;
  using PagesHandle = CUmemGenericAllocationHandle;
  using ModuleHandle = CUmodule;
  using FunctionHandle = CUfunction;
  using StreamHandle = CUstream;
  using EventHandle = CUevent;
  using GraphHandle = CUgraph;
  using NodeHandle = CUgraphNode;
  using ExecutableHandle = CUgraphExec;
  using GraphFactory = CudaGraphFactory;

  static constexpr Result kSuccess = CUDA_SUCCESS;
  static constexpr Result kOutOfMemory = CUDA_ERROR_OUT_OF_MEMORY;
  static constexpr Result kNotFound = CUDA_ERROR_NOT_FOUND;
  static constexpr Result kNotReady = CUDA_ERROR_NOT_READY;
  static constexpr auto kNonBlockingStream = CU_STREAM_NON_BLOCKING;
  static constexpr auto kEventWithoutTiming = CU_EVENT_DISABLE_TIMING;
  static constexpr auto kDynamicSharedBytes =
      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  static constexpr auto kRecommendedGranularity =
      CU_MEM_ALLOC_GRANULARITY_RECOMMENDED;

  static constexpr auto kCaptureOnThisThread =
      CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  static constexpr unsigned kUseNodePriority =
      CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  static constexpr unsigned kPinnedForAllGpus =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  static constexpr CUgraphNodeType kPlainNodeTypes[] = {
      CU_GRAPH_NODE_TYPE_KERNEL, CU_GRAPH_NODE_TYPE_MEMCPY,
      CU_GRAPH_NODE_TYPE_MEMSET, CU_GRAPH_NODE_TYPE_EMPTY};

  static constexpr DriverRules kRules = {.most_blocks = INT32_MAX};

  static bool MeansNoGpu(Result result) {
    return result == CUDA_ERROR_NO_DEVICE;
  }

  // What a driver says of machine code from a newer assembler than its own, or
  // for another GPU.
  static bool RefusesImage(Result result) {
    return result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
           result == CUDA_ERROR_INVALID_IMAGE ||
           result == CUDA_ERROR_INVALID_SOURCE ||
           result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           result == CUDA_ERROR_NOT_SUPPORTED;
  }

  // The name and the meaning of an error. Either may be null.
  std::pair<const char*, const char*> Explain(Result result) const {
    std::pair<const char*, const char*> words;
    GetErrorName.function(result, &words.first);
    GetErrorString.function(result, &words.second);
    return words;
  }

  absl::StatusOr<std::string> NameOf(int ordinal) const {
    constexpr int kLongestName = 255;
    char name[kLongestName + 1] = {};
    CUdevice named = 0;
    RETURN_IF_ERROR(CallDriver(*this, &CudaApi::DeviceGet, &named, ordinal));
    RETURN_IF_ERROR(
        CallDriver(*this, &CudaApi::DeviceGetName, name, kLongestName, named));
    return name;
  }

  template <typename Call>
  Result OnDevice(const Call& call) const {
    const Result pushed = CtxPushCurrent.function(context.get());
    if (pushed != kSuccess) return pushed;
    // Even if this fails the call counts as done, or what it made would leak.
    const absl::Cleanup restore = [&] {
      CUcontext popped = nullptr;
      CtxPopCurrent.function(&popped);
    };
    return call();
  }

  CUmemAllocationProp PageProperties() const {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device;
    return properties;
  }

  static CUmemAccessDesc FullAccess(int user) {
    return {{CU_MEM_LOCATION_TYPE_DEVICE, user},
            CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  }

  static CUDA_KERNEL_NODE_PARAMS KernelNode(const LaunchOperation& launch,
                                            void** arguments) {
    CUDA_KERNEL_NODE_PARAMS parameters{};
    parameters.func = reinterpret_cast<CUfunction>(launch.kernel);
    parameters.gridDimX = launch.blocks;
    parameters.gridDimY = launch.extras.blocks_y;
    parameters.gridDimZ = launch.extras.blocks_z;
    parameters.blockDimX = launch.threads;
    parameters.blockDimY = launch.extras.threads_y;
    parameters.blockDimZ = launch.extras.threads_z;
    parameters.sharedMemBytes = launch.extras.shared_bytes;
    parameters.kernelParams = arguments;
    return parameters;
  }

  CUdevice device = 0;
  // The GPU's primary context, which other libraries in the process share.
  std::shared_ptr<CUctx_st> context;
  std::optional<Markers> markers;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration.
#define XLA_GPU_DECLARE(name, version) \
  EntryPoint<PFN_cu##name##_v##version> name = {"cu" #name};
  // NOLINTEND(bugprone-macro-parentheses)
  XLA_GPU_CUDA_ENTRY_POINTS(XLA_GPU_DECLARE)
  XLA_GPU_CUDA_CONTROL_ENTRY_POINTS(XLA_GPU_DECLARE)
#undef XLA_GPU_DECLARE
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_CUDA_CUDA_API_H_
