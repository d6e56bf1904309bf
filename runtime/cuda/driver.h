#ifndef XLA_GPU_RUNTIME_CUDA_DRIVER_H_
#define XLA_GPU_RUNTIME_CUDA_DRIVER_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

// Each entry point that is used, with the version of its signature. The one
// number picks both the type and the function that the driver hands out.
#define XLA_GPU_CUDA_ENTRY_POINTS(X)     \
  X(Init, 2000)                          \
  X(GetErrorName, 6000)                  \
  X(GetErrorString, 6000)                \
  X(DeviceGet, 2000)                     \
  X(DeviceGetCount, 2000)                \
  X(DeviceGetName, 2000)                 \
  X(DeviceGetAttribute, 2000)            \
  X(DeviceTotalMem, 3020)                \
  X(DevicePrimaryCtxRetain, 7000)        \
  X(DevicePrimaryCtxRelease, 11000)      \
  X(CtxPushCurrent, 4000)                \
  X(CtxPopCurrent, 4000)                 \
  X(ModuleLoadData, 2000)                \
  X(ModuleUnload, 2000)                  \
  X(ModuleGetFunction, 2000)             \
  X(StreamCreate, 2000)                  \
  X(StreamDestroy, 4000)                 \
  X(StreamSynchronize, 2000)             \
  X(StreamWaitEvent, 3020)               \
  X(EventCreate, 2000)                   \
  X(EventDestroy, 4000)                  \
  X(EventRecord, 2000)                   \
  X(EventQuery, 2000)                    \
  X(EventSynchronize, 2000)              \
  X(LaunchKernel, 4000)                  \
  X(MemcpyHtoDAsync, 3020)               \
  X(MemcpyDtoHAsync, 3020)               \
  X(MemcpyDtoDAsync, 3020)               \
  X(MemsetD8Async, 3020)                 \
  X(MemsetD16Async, 3020)                \
  X(MemsetD32Async, 3020)                \
  X(GraphCreate, 10000)                  \
  X(GraphDestroy, 10000)                 \
  X(GraphAddKernelNode, 12000)           \
  X(GraphAddMemcpyNode, 10000)           \
  X(GraphAddMemsetNode, 10000)           \
  X(GraphInstantiateWithFlags, 11040)    \
  X(GraphExecDestroy, 10000)             \
  X(GraphExecKernelNodeSetParams, 12000) \
  X(GraphExecMemcpyNodeSetParams, 10020) \
  X(GraphExecMemsetNodeSetParams, 10020) \
  X(GraphLaunch, 10000)                  \
  X(MemGetAllocationGranularity, 10020)  \
  X(MemAddressReserve, 10020)            \
  X(MemAddressFree, 10020)               \
  X(MemCreate, 10020)                    \
  X(MemRelease, 10020)                   \
  X(MemMap, 10020)                       \
  X(MemUnmap, 10020)                     \
  X(MemSetAccess, 10020)

namespace xla_gpu {

// The CUDA driver API, found at run time so that one build starts anywhere.
struct CudaDriver {
  template <typename Function>
  struct EntryPoint {
    const char* name;
    Function function = nullptr;
  };

  // Opens and initialises the driver. `NotFound` if the machine has no driver
  // or no GPU; any other error means that it has one that cannot be used.
  static absl::StatusOr<CudaDriver> Open();

  // For calls that need no context.
  template <typename Function, typename... Arguments>
  absl::Status Call(const EntryPoint<Function>& entry,
                    Arguments... arguments) const {
    return ToStatus(entry.function(arguments...), entry.name);
  }

  absl::Status ToStatus(CUresult result, const char* call) const;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration.
#define XLA_GPU_DECLARE(name, version) \
  EntryPoint<PFN_cu##name##_v##version> name = {"cu" #name};
  // NOLINTEND(bugprone-macro-parentheses)
  XLA_GPU_CUDA_ENTRY_POINTS(XLA_GPU_DECLARE)
#undef XLA_GPU_DECLARE
};

// Holds the primary context of one GPU, which other libraries in the process
// share. Thread-safe.
class CudaContext {
 public:
  static absl::StatusOr<std::unique_ptr<CudaContext>> Retain(
      const CudaDriver& driver, CUdevice device);
  ~CudaContext();

  CUcontext handle() const { return handle_; }
  CUdevice device() const { return device_; }

  // Calls `entry`, a member of `CudaDriver`, with the context current on the
  // calling thread, and then restores that thread's own.
  template <typename Entry, typename... Arguments>
  absl::Status Call(Entry CudaDriver::* entry, Arguments... arguments) const {
    return ToStatus(TryCall(entry, arguments...), (driver_.*entry).name);
  }
  template <typename Entry, typename... Arguments>
  CUresult TryCall(Entry CudaDriver::* entry, Arguments... arguments) const {
    const CUresult pushed = driver_.CtxPushCurrent.function(handle_);
    if (pushed != CUDA_SUCCESS) return pushed;
    const CUresult result = (driver_.*entry).function(arguments...);
    // Even if this fails the call counts as done, or what it made would leak.
    CUcontext popped = nullptr;
    driver_.CtxPopCurrent.function(&popped);
    return result;
  }

  absl::Status ToStatus(CUresult result, const char* call) const {
    return driver_.ToStatus(result, call);
  }

  // Tells graphs whether any pages have gone since they were built.
  void CountUnmap() { ++unmaps_; }
  int64_t unmaps() const { return unmaps_; }

 private:
  CudaContext(const CudaDriver& driver, CUdevice device, CUcontext handle)
      : driver_(driver), device_(device), handle_(handle) {}

  const CudaDriver driver_;
  const CUdevice device_;
  CUcontext handle_;
  std::atomic<int64_t> unmaps_ = 0;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_CUDA_DRIVER_H_
