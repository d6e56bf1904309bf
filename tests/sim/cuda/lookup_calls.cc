// The entry points that look up other entry points, and errors.

#include <cuda.h>
#include <cudaTypedefs.h>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "tests/sim/cuda/driver.h"

namespace xla_gpu::sim {
namespace {

struct EntryPoint {
  std::string_view name;
  int version;  // That which introduced this signature.
  void* function;
};

// The cast holds each function to the signature of its version.
#define XLA_GPU_ENTRY_AS(name, version, function) \
  {"cu" #name, version,                           \
   reinterpret_cast<void*>(static_cast<PFN_cu##name##_v##version>(function))}
#define XLA_GPU_ENTRY(name, version) XLA_GPU_ENTRY_AS(name, version, cu##name)

// The versions of one name are in ascending order.
const EntryPoint kEntryPoints[] = {
    XLA_GPU_ENTRY(CtxCreate, 12050),
    XLA_GPU_ENTRY(CtxDestroy, 4000),
    XLA_GPU_ENTRY(CtxGetCurrent, 4000),
    XLA_GPU_ENTRY(CtxGetDevice, 2000),
    XLA_GPU_ENTRY_AS(CtxGetDevice, 13000, cuCtxGetDevice_v2),
    XLA_GPU_ENTRY(CtxGetStreamPriorityRange, 5050),
    XLA_GPU_ENTRY(CtxPopCurrent, 4000),
    XLA_GPU_ENTRY(CtxPushCurrent, 4000),
    XLA_GPU_ENTRY(CtxSetCurrent, 4000),
    XLA_GPU_ENTRY(CtxSynchronize, 2000),
    XLA_GPU_ENTRY_AS(CtxSynchronize, 13000, cuCtxSynchronize_v2),
    XLA_GPU_ENTRY(DeviceCanAccessPeer, 4000),
    XLA_GPU_ENTRY(DeviceGet, 2000),
    XLA_GPU_ENTRY(DeviceGetAttribute, 2000),
    XLA_GPU_ENTRY(DeviceGetCount, 2000),
    XLA_GPU_ENTRY(DeviceGetName, 2000),
    XLA_GPU_ENTRY(DevicePrimaryCtxRelease, 11000),
    XLA_GPU_ENTRY(DevicePrimaryCtxRetain, 7000),
    XLA_GPU_ENTRY(DeviceTotalMem, 3020),
    XLA_GPU_ENTRY(DriverGetVersion, 2020),
    XLA_GPU_ENTRY(EventCreate, 2000),
    XLA_GPU_ENTRY(EventDestroy, 4000),
    XLA_GPU_ENTRY(EventElapsedTime, 2000),
    XLA_GPU_ENTRY(EventElapsedTime, 12080),
    XLA_GPU_ENTRY(EventQuery, 2000),
    XLA_GPU_ENTRY(EventRecord, 2000),
    XLA_GPU_ENTRY(EventSynchronize, 2000),
    XLA_GPU_ENTRY(FuncGetAttribute, 2020),
    XLA_GPU_ENTRY(FuncSetAttribute, 9000),
    XLA_GPU_ENTRY(GetErrorName, 6000),
    XLA_GPU_ENTRY(GetErrorString, 6000),
    XLA_GPU_ENTRY(GetProcAddress, 12000),
    XLA_GPU_ENTRY(GraphAddChildGraphNode, 10000),
    XLA_GPU_ENTRY(GraphAddDependencies, 12030),
    XLA_GPU_ENTRY(GraphAddEmptyNode, 10000),
    XLA_GPU_ENTRY(GraphAddEventRecordNode, 11010),
    XLA_GPU_ENTRY(GraphAddEventWaitNode, 11010),
    XLA_GPU_ENTRY(GraphAddHostNode, 10000),
    XLA_GPU_ENTRY(GraphAddKernelNode, 12000),
    XLA_GPU_ENTRY(GraphAddMemcpyNode, 10000),
    XLA_GPU_ENTRY(GraphAddMemsetNode, 10000),
    XLA_GPU_ENTRY(GraphAddNode, 12030),
    XLA_GPU_ENTRY(GraphChildGraphNodeGetGraph, 10000),
    XLA_GPU_ENTRY(GraphClone, 10000),
    XLA_GPU_ENTRY(GraphConditionalHandleCreate, 12030),
    XLA_GPU_ENTRY(GraphCreate, 10000),
    XLA_GPU_ENTRY(GraphDestroy, 10000),
    XLA_GPU_ENTRY(GraphExecChildGraphNodeSetParams, 11010),
    XLA_GPU_ENTRY(GraphExecDestroy, 10000),
    XLA_GPU_ENTRY(GraphExecHostNodeSetParams, 10020),
    XLA_GPU_ENTRY(GraphExecKernelNodeSetParams, 12000),
    XLA_GPU_ENTRY(GraphExecMemcpyNodeSetParams, 10020),
    XLA_GPU_ENTRY(GraphExecMemsetNodeSetParams, 10020),
    XLA_GPU_ENTRY(GraphExecNodeSetParams, 12020),
    XLA_GPU_ENTRY(GraphExecUpdate, 12000),
    XLA_GPU_ENTRY(GraphGetEdges, 12030),
    XLA_GPU_ENTRY(GraphGetNodes, 10000),
    XLA_GPU_ENTRY(GraphGetRootNodes, 10000),
    XLA_GPU_ENTRY(GraphInstantiateWithFlags, 11040),
    XLA_GPU_ENTRY(GraphInstantiateWithParams, 12000),
    XLA_GPU_ENTRY(GraphKernelNodeGetAttribute, 11000),
    XLA_GPU_ENTRY(GraphKernelNodeGetParams, 12000),
    XLA_GPU_ENTRY(GraphKernelNodeSetAttribute, 11000),
    XLA_GPU_ENTRY(GraphKernelNodeSetParams, 12000),
    XLA_GPU_ENTRY(GraphLaunch, 10000),
    XLA_GPU_ENTRY(GraphMemcpyNodeGetParams, 10000),
    XLA_GPU_ENTRY(GraphMemsetNodeGetParams, 10000),
    XLA_GPU_ENTRY(GraphNodeFindInClone, 10000),
    XLA_GPU_ENTRY(GraphNodeGetDependencies, 12030),
    XLA_GPU_ENTRY(GraphNodeGetDependentNodes, 12030),
    XLA_GPU_ENTRY(GraphNodeGetType, 10000),
    XLA_GPU_ENTRY(GraphUpload, 11010),
    XLA_GPU_ENTRY(Init, 2000),
    XLA_GPU_ENTRY(LaunchHostFunc, 10000),
    XLA_GPU_ENTRY(LaunchKernel, 4000),
    XLA_GPU_ENTRY(MemAddressFree, 10020),
    XLA_GPU_ENTRY(MemAddressReserve, 10020),
    XLA_GPU_ENTRY(MemAlloc, 3020),
    XLA_GPU_ENTRY(MemAllocHost, 3020),
    XLA_GPU_ENTRY(MemCreate, 10020),
    XLA_GPU_ENTRY(MemFree, 3020),
    XLA_GPU_ENTRY(MemFreeHost, 2000),
    XLA_GPU_ENTRY(MemGetAllocationGranularity, 10020),
    XLA_GPU_ENTRY(MemGetInfo, 3020),
    XLA_GPU_ENTRY(MemHostAlloc, 2020),
    XLA_GPU_ENTRY(MemHostGetDevicePointer, 3020),
    XLA_GPU_ENTRY(MemMap, 10020),
    XLA_GPU_ENTRY(MemRelease, 10020),
    XLA_GPU_ENTRY(MemSetAccess, 10020),
    XLA_GPU_ENTRY(MemUnmap, 10020),
    XLA_GPU_ENTRY(Memcpy, 4000),
    XLA_GPU_ENTRY(MemcpyAsync, 4000),
    XLA_GPU_ENTRY(MemcpyDtoD, 3020),
    XLA_GPU_ENTRY(MemcpyDtoDAsync, 3020),
    XLA_GPU_ENTRY(MemcpyDtoH, 3020),
    XLA_GPU_ENTRY(MemcpyDtoHAsync, 3020),
    XLA_GPU_ENTRY(MemcpyHtoD, 3020),
    XLA_GPU_ENTRY(MemcpyHtoDAsync, 3020),
    XLA_GPU_ENTRY(MemsetD16, 3020),
    XLA_GPU_ENTRY(MemsetD16Async, 3020),
    XLA_GPU_ENTRY(MemsetD32, 3020),
    XLA_GPU_ENTRY(MemsetD32Async, 3020),
    XLA_GPU_ENTRY(MemsetD8, 3020),
    XLA_GPU_ENTRY(MemsetD8Async, 3020),
    XLA_GPU_ENTRY(ModuleGetFunction, 2000),
    XLA_GPU_ENTRY(ModuleLoadData, 2000),
    XLA_GPU_ENTRY(ModuleLoadDataEx, 2010),
    XLA_GPU_ENTRY(ModuleUnload, 2000),
    XLA_GPU_ENTRY(OccupancyMaxActiveBlocksPerMultiprocessor, 6050),
    XLA_GPU_ENTRY(StreamBeginCapture, 10010),
    XLA_GPU_ENTRY(StreamBeginCaptureToGraph, 12030),
    XLA_GPU_ENTRY(StreamCreate, 2000),
    XLA_GPU_ENTRY(StreamCreateWithPriority, 5050),
    XLA_GPU_ENTRY(StreamDestroy, 4000),
    XLA_GPU_ENTRY(StreamEndCapture, 10000),
    XLA_GPU_ENTRY(StreamGetCaptureInfo, 12030),
    XLA_GPU_ENTRY(StreamGetPriority, 5050),
    XLA_GPU_ENTRY(StreamIsCapturing, 10000),
    XLA_GPU_ENTRY(StreamQuery, 2000),
    XLA_GPU_ENTRY(StreamSynchronize, 2000),
    XLA_GPU_ENTRY(StreamUpdateCaptureDependencies, 12030),
    XLA_GPU_ENTRY(StreamWaitEvent, 3020),
};

#undef XLA_GPU_ENTRY
#undef XLA_GPU_ENTRY_AS

struct Error {
  CUresult code;
  const char* name;
  const char* meaning;
};

#define XLA_GPU_ERROR(code, meaning) {code, #code, meaning}

// Those that the stand-in can return.
constexpr Error kErrors[] = {
    XLA_GPU_ERROR(CUDA_SUCCESS, "no error"),
    XLA_GPU_ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    XLA_GPU_ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    XLA_GPU_ERROR(CUDA_ERROR_NOT_INITIALIZED, "the driver is not initialised"),
    XLA_GPU_ERROR(CUDA_ERROR_NO_DEVICE, "there is no device"),
    XLA_GPU_ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    XLA_GPU_ERROR(CUDA_ERROR_INVALID_IMAGE, "invalid kernel image"),
    XLA_GPU_ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    XLA_GPU_ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU,
                  "no kernel image suits the device"),
    XLA_GPU_ERROR(CUDA_ERROR_INVALID_PTX, "invalid PTX"),
    XLA_GPU_ERROR(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is too new"),
    XLA_GPU_ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    XLA_GPU_ERROR(CUDA_ERROR_ILLEGAL_STATE, "illegal state"),
    XLA_GPU_ERROR(CUDA_ERROR_NOT_FOUND, "symbol not found"),
    XLA_GPU_ERROR(CUDA_ERROR_NOT_READY, "not ready"),
    XLA_GPU_ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    XLA_GPU_ERROR(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed"),
    XLA_GPU_ERROR(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    XLA_GPU_ERROR(CUDA_ERROR_LAUNCH_FAILED, "a kernel failed"),
    XLA_GPU_ERROR(CUDA_ERROR_NOT_PERMITTED, "not permitted"),
    XLA_GPU_ERROR(CUDA_ERROR_NOT_SUPPORTED, "not supported"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                  "not allowed in a capture"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                  "the capture is spoilt"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_MERGE, "two captures would merge"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
                  "captured by another stream"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
                  "the capture has a loose fork"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                  "depends on uncaptured work"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                  "would wait for a capture"),
    XLA_GPU_ERROR(CUDA_ERROR_CAPTURED_EVENT, "the event is captured"),
    XLA_GPU_ERROR(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
                  "captured by another thread"),
    XLA_GPU_ERROR(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
                  "the update does not fit"),
    XLA_GPU_ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
};

#undef XLA_GPU_ERROR

// Not counted as a call, and never made to fail.
CUresult Describe(CUresult code, const char* Error::* part, const char** text) {
  if (text == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *text = nullptr;
  for (const Error& error : kErrors) {
    if (error.code == code) *text = error.*part;
  }
  return *text == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUdriverProcAddressQueryResult Find(Driver& driver, std::string_view name,
                                    int version, void*& function) {
  int later_version = 0;
  for (const EntryPoint& entry : kEntryPoints) {
    if (entry.name != name) continue;
    if (entry.version <= version) {
      function = entry.function;
    } else if (later_version == 0) {
      later_version = entry.version;
    }
  }
  if (function != nullptr) return CU_GET_PROC_ADDRESS_SUCCESS;
  if (later_version == 0) return CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  // A real driver might hand out an older signature, and arguments would shift.
  driver.Report("cuGetProcAddress",
                absl::StrFormat("ask for %s at the version of its signature, "
                                "%d, not at %d.",
                                name, later_version, version));
  return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
}

}  // namespace

extern "C" {

CUresult cuGetErrorName(CUresult code, const char** name) {
  return Describe(code, &Error::name, name);
}

CUresult cuGetErrorString(CUresult code, const char** meaning) {
  return Describe(code, &Error::meaning, meaning);
}

CUresult cuGetProcAddress(const char* name, void** function, int version,
                          cuuint64_t flags,
                          CUdriverProcAddressQueryResult* result) {
  return EarlyCall(__func__, {name, function}, [&](Driver& driver) {
    *function = nullptr;
    RETURN_IF_ERROR(Require(version <= CUDA_VERSION,
                            "the version asked for is above the driver's."));
    RETURN_IF_ERROR(Require(flags <= CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                            "per-thread default streams are not simulated.",
                            CUDA_ERROR_NOT_SUPPORTED));
    const auto found = Find(driver, name, version, *function);
    if (result != nullptr) *result = found;
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
