#ifndef XLA_GPU_BENCHMARKS_DRIVER_PROBES_GPU_H_
#define XLA_GPU_BENCHMARKS_DRIVER_PROBES_GPU_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// The CUDA driver, bare, so that the answers owe nothing to our runtime. Each
// question has a process to itself: a failure ends it, and its end frees all.

namespace xla_gpu {

inline constexpr size_t kMiB = size_t{1} << 20;

// Ends the process with status 1.
[[noreturn]] void Fail(const std::string& why);
// Ends it with status 77: this machine lacks what the question is about.
[[noreturn]] void Skip(const std::string& why);

std::string ResultName(CUresult result);
// Prints the result of `what`.
void Report(const char* what, CUresult result);
void* FindEntryPoint(const char* name, int version);

// A driver function, looked up on first use.
template <typename Function>
class EntryPoint;

template <typename... Parameters>
class EntryPoint<CUresult (*)(Parameters...)> {
 public:
  constexpr EntryPoint(const char* name, int version) noexcept
      : name_(name), version_(version) {}

  CUresult Try(Parameters... arguments) {
    if (address_ == nullptr) address_ = FindEntryPoint(name_, version_);
    return reinterpret_cast<CUresult (*)(Parameters...)>(address_)(
        arguments...);
  }

  void operator()(Parameters... arguments) {
    if (const CUresult result = Try(arguments...); result != CUDA_SUCCESS) {
      Fail(name_ + (" gave " + ResultName(result)));
    }
  }

 private:
  const char* name_;
  int version_;
  void* address_ = nullptr;
};

namespace cu {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration.
#define XLA_GPU_ENTRY_POINT(name, version) \
  inline EntryPoint<PFN_cu##name##_v##version> name("cu" #name, version)
// NOLINTEND(bugprone-macro-parentheses)
XLA_GPU_ENTRY_POINT(Init, 2000);
XLA_GPU_ENTRY_POINT(GetErrorName, 6000);
XLA_GPU_ENTRY_POINT(DeviceGet, 2000);
XLA_GPU_ENTRY_POINT(DeviceGetName, 2000);
XLA_GPU_ENTRY_POINT(DevicePrimaryCtxRetain, 7000);
XLA_GPU_ENTRY_POINT(CtxPushCurrent, 4000);
XLA_GPU_ENTRY_POINT(ModuleLoadData, 2000);
XLA_GPU_ENTRY_POINT(ModuleGetFunction, 2000);
XLA_GPU_ENTRY_POINT(StreamCreate, 2000);
XLA_GPU_ENTRY_POINT(StreamSynchronize, 2000);
XLA_GPU_ENTRY_POINT(StreamBeginCapture, 10010);
XLA_GPU_ENTRY_POINT(StreamEndCapture, 10000);
XLA_GPU_ENTRY_POINT(LaunchKernel, 4000);
XLA_GPU_ENTRY_POINT(MemcpyDtoHAsync, 3020);
XLA_GPU_ENTRY_POINT(MemcpyDtoDAsync, 3020);
XLA_GPU_ENTRY_POINT(MemsetD32Async, 3020);
XLA_GPU_ENTRY_POINT(GraphCreate, 10000);
XLA_GPU_ENTRY_POINT(GraphAddNode, 12030);
XLA_GPU_ENTRY_POINT(GraphAddKernelNode, 12000);
XLA_GPU_ENTRY_POINT(GraphAddMemcpyNode, 10000);
XLA_GPU_ENTRY_POINT(GraphAddMemsetNode, 10000);
XLA_GPU_ENTRY_POINT(GraphAddChildGraphNode, 10000);
XLA_GPU_ENTRY_POINT(GraphChildGraphNodeGetGraph, 10000);
XLA_GPU_ENTRY_POINT(GraphConditionalHandleCreate, 12030);
XLA_GPU_ENTRY_POINT(GraphGetNodes, 10000);
XLA_GPU_ENTRY_POINT(GraphNodeGetType, 10000);
XLA_GPU_ENTRY_POINT(GraphInstantiateWithFlags, 11040);
XLA_GPU_ENTRY_POINT(GraphExecKernelNodeSetParams, 12000);
XLA_GPU_ENTRY_POINT(GraphExecMemcpyNodeSetParams, 10020);
XLA_GPU_ENTRY_POINT(GraphExecMemsetNodeSetParams, 10020);
XLA_GPU_ENTRY_POINT(GraphLaunch, 10000);
XLA_GPU_ENTRY_POINT(MemGetAllocationGranularity, 10020);
XLA_GPU_ENTRY_POINT(MemAddressReserve, 10020);
XLA_GPU_ENTRY_POINT(MemCreate, 10020);
XLA_GPU_ENTRY_POINT(MemRelease, 10020);
XLA_GPU_ENTRY_POINT(MemMap, 10020);
XLA_GPU_ENTRY_POINT(MemUnmap, 10020);
XLA_GPU_ENTRY_POINT(MemSetAccess, 10020);
#undef XLA_GPU_ENTRY_POINT

}  // namespace cu

// One launch of a kernel in gpu.cc, each of which takes three 64-bit words.
struct Kernel {
  CUfunction function;
  uint64_t arguments[3];
  unsigned blocks = 1;
  unsigned threads = 1;
};

// A conditional node, and the handle that its kernels set.
struct Conditional {
  CUgraphConditionalHandle handle;
  CUgraphNode node;
  std::vector<CUgraph> bodies;
};

// The first GPU, with a stream.
class Gpu {
 public:
  // `simulated` marks as such a GPU whose name does not give it away.
  explicit Gpu(bool simulated);

  const std::string& name() const { return name_; }
  bool simulated() const { return simulated_; }
  CUcontext context() const { return context_; }
  CUstream stream() const { return stream_; }
  size_t page() const { return page_; }

  CUdeviceptr Reserve(size_t bytes) const;
  CUmemGenericAllocationHandle Create(size_t bytes) const;
  void Grant(CUdeviceptr address, size_t bytes) const;
  // Maps `memory` and grants access to it.
  void Map(CUdeviceptr address, size_t bytes,
           CUmemGenericAllocationHandle memory) const;
  // Whole pages of zeros.
  CUdeviceptr Allocate(size_t bytes) const;

  void Wait() const { cu::StreamSynchronize(stream_); }
  void Write(CUdeviceptr address, uint32_t value) const;
  uint32_t Read(CUdeviceptr address) const;

  CUfunction Function(const char* name) const;
  void Launch(Kernel kernel) const;
  void Run(CUgraphExec exec) const;

  // Adds to `graph` a node of `type`, preceded by `setter` with the new handle
  // as its first argument.
  Conditional AddConditional(CUgraph graph, CUgraphNode after, Kernel setter,
                             CUgraphConditionalNodeType type,
                             unsigned bodies) const;

 private:
  bool simulated_;
  std::string name_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  CUmemAllocationProp memory_kind_{};
  size_t page_ = 0;
};

CUgraph NewGraph();
CUgraphExec Instantiate(CUgraph graph);
// `after` may be null.
CUgraphNode AddKernel(CUgraph graph, CUgraphNode after, Kernel kernel);
void UpdateKernel(CUgraphExec exec, CUgraphNode node, Kernel kernel);

}  // namespace xla_gpu

#endif  // XLA_GPU_BENCHMARKS_DRIVER_PROBES_GPU_H_
