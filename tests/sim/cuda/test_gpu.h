#ifndef XLA_GPU_TESTS_SIM_CUDA_TEST_GPU_H_
#define XLA_GPU_TESTS_SIM_CUDA_TEST_GPU_H_

#include <cuda.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/sim/cuda/hooks.h"

#define EXPECT_CUDA(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace xla_gpu::sim {

inline constexpr size_t kPage = 2 << 20;

inline constexpr const char* kTestKernels = R"(
.version 8.0
.target sm_90
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);

// *a = *b + c
.visible .entry add(.param .u64 a, .param .u64 b, .param .u64 c) {
  .reg .b32 %value, %addend;
  .reg .b64 %out, %in;
  ld.param.u64 %out, [a];
  ld.param.u64 %in, [b];
  ld.param.u32 %addend, [c];
  ld.global.u32 %value, [%in];
  add.u32 %value, %value, %addend;
  st.global.u32 [%out], %value;
  ret;
}

// Sets the handle a to *b.
.visible .entry set(.param .u64 a, .param .u64 b, .param .u64 c) {
  .reg .b32 %value;
  .reg .b64 %handle, %in;
  ld.param.u64 %handle, [a];
  ld.param.u64 %in, [b];
  ld.global.u32 %value, [%in];
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %handle;
    st.param.b32 [second], %value;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
})";

using Nodes = std::vector<CUgraphNode>;

// A freshly reset driver with two devices, and what most tests need on the
// first. Its helpers expect success, except those that return a `CUresult`.
struct TestGpu {
  explicit TestGpu(uint64_t seed = 0) {
    hooks.Reset({.seed = seed, .devices = 2});
    EXPECT_CUDA(cuInit(0));
    EXPECT_CUDA(cuDevicePrimaryCtxRetain(&context, 0));
    EXPECT_CUDA(cuCtxSetCurrent(context));
    EXPECT_CUDA(cuModuleLoadData(&module, kTestKernels));
    EXPECT_CUDA(cuModuleGetFunction(&add, module, "add"));
    EXPECT_CUDA(cuModuleGetFunction(&set, module, "set"));
    stream = NewStream();
    graph = NewGraph();
    x = NewInteger(0);
    y = NewInteger(0);
  }

  static CUstream NewStream(unsigned flags = CU_STREAM_NON_BLOCKING) {
    CUstream created = nullptr;
    EXPECT_CUDA(cuStreamCreate(&created, flags));
    return created;
  }
  static CUgraph NewGraph() {
    CUgraph created = nullptr;
    EXPECT_CUDA(cuGraphCreate(&created, 0));
    return created;
  }
  static CUevent Record(CUstream on) {
    CUevent event = nullptr;
    EXPECT_CUDA(cuEventCreate(&event, CU_EVENT_DEFAULT));
    EXPECT_CUDA(cuEventRecord(event, on));
    return event;
  }
  static CUdeviceptr Allocate(size_t bytes) {
    CUdeviceptr address = 0;
    EXPECT_CUDA(cuMemAlloc(&address, bytes));
    return address;
  }
  static CUdeviceptr NewInteger(int value) {
    const CUdeviceptr address = Allocate(4);
    EXPECT_CUDA(cuMemsetD32(address, value, 1));
    EXPECT_CUDA(cuStreamSynchronize(nullptr));
    return address;
  }
  // Does not wait for non-blocking streams.
  static int Read(CUdeviceptr address) {
    int value = 0;
    EXPECT_CUDA(cuMemcpyDtoH(&value, address, 4));
    return value;
  }

  static CUdeviceptr Reserve(size_t bytes) {
    CUdeviceptr address = 0;
    EXPECT_CUDA(cuMemAddressReserve(&address, bytes, 0, 0, 0));
    return address;
  }
  static CUresult Create(size_t bytes, CUmemGenericAllocationHandle* handle) {
    const CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    return cuMemCreate(handle, bytes, &properties, 0);
  }
  static CUmemGenericAllocationHandle NewPages(size_t bytes = kPage) {
    CUmemGenericAllocationHandle handle = 0;
    EXPECT_CUDA(Create(bytes, &handle));
    return handle;
  }
  static CUresult Grant(
      CUdeviceptr address, size_t bytes, int device = 0,
      CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
    const CUmemAccessDesc grant = {{CU_MEM_LOCATION_TYPE_DEVICE, device},
                                   flags};
    return cuMemSetAccess(address, bytes, &grant, 1);
  }
  static CUdeviceptr MapPage(CUdeviceptr address = Reserve(kPage),
                             CUmemGenericAllocationHandle pages = NewPages()) {
    EXPECT_CUDA(cuMemMap(address, kPage, 0, pages, 0));
    EXPECT_CUDA(Grant(address, kPage));
    return address;
  }

  // Valid until the next call.
  CUDA_KERNEL_NODE_PARAMS* Kernel(CUfunction function, uint64_t a, uint64_t b,
                                  uint64_t c = 0) {
    values = {a, b, c};
    pointers = {&values[0], &values[1], &values[2]};
    kernel = {function, 1, 1, 1, 1, 1, 1, 0, pointers.data()};
    return &kernel;
  }
  void Add(CUstream on, CUdeviceptr out, CUdeviceptr in, int addend) {
    EXPECT_CUDA(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, on,
                               Kernel(add, out, in, addend)->kernelParams,
                               nullptr));
  }
  static CUDA_MEMCPY3D Copy(CUdeviceptr to, CUdeviceptr from) {
    return {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
            .srcDevice = from,
            .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
            .dstDevice = to,
            .WidthInBytes = 4,
            .Height = 1,
            .Depth = 1};
  }

  // These leave the new node in `node`.
  CUresult AddKernel(CUgraph to, const CUDA_KERNEL_NODE_PARAMS* parameters,
                     const Nodes& after = {}) {
    return cuGraphAddKernelNode(&node, to, after.data(), after.size(),
                                parameters);
  }
  CUresult AddCopy(CUgraph to, const CUDA_MEMCPY3D& copy) {
    return cuGraphAddMemcpyNode(&node, to, nullptr, 0, &copy, context);
  }
  CUresult AddFill(CUgraph to, const CUDA_MEMSET_NODE_PARAMS& fill) {
    return cuGraphAddMemsetNode(&node, to, nullptr, 0, &fill, context);
  }
  static CUgraphNodeParams Zeroed(CUgraphNodeType type) {
    CUgraphNodeParams parameters;
    std::memset(&parameters, 0, sizeof parameters);
    parameters.type = type;
    return parameters;
  }
  CUresult AddChild(CUgraph child, CUgraphChildGraphNodeOwnership ownership =
                                       CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE) {
    CUgraphNodeParams parameters = Zeroed(CU_GRAPH_NODE_TYPE_GRAPH);
    parameters.graph.graph = child;
    parameters.graph.ownership = ownership;
    return cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters);
  }
  // Also leaves its `bodies`.
  CUresult AddConditional(CUgraph to, CUgraphConditionalHandle handle,
                          CUgraphConditionalNodeType type, unsigned size,
                          const Nodes& after = {}) {
    CUgraphNodeParams parameters = Zeroed(CU_GRAPH_NODE_TYPE_CONDITIONAL);
    parameters.conditional = {handle, type, size, nullptr, context};
    const CUresult result = cuGraphAddNode(&node, to, after.data(), nullptr,
                                           after.size(), &parameters);
    bodies = parameters.conditional.phGraph_out;
    return result;
  }

  CUgraphNode KernelNode(CUgraph to, const CUDA_KERNEL_NODE_PARAMS* parameters,
                         const Nodes& after = {}) {
    EXPECT_CUDA(AddKernel(to, parameters, after));
    return node;
  }
  CUgraphNode Increment(CUgraph in, CUdeviceptr address, int addend = 1,
                        const Nodes& after = {}) {
    return KernelNode(in, Kernel(add, address, address, addend), after);
  }
  // With a default of 1, if `flags` asks for one.
  CUgraphConditionalHandle NewCondition(CUgraph on, unsigned flags = 0) const {
    CUgraphConditionalHandle handle = 0;
    EXPECT_CUDA(cuGraphConditionalHandleCreate(&handle, on, context, 1, flags));
    return handle;
  }
  // Adds an IF that is always taken, and returns its body.
  CUgraph NewBody(CUgraph in) {
    EXPECT_CUDA(AddConditional(in,
                               NewCondition(in, CU_GRAPH_COND_ASSIGN_DEFAULT),
                               CU_GRAPH_COND_TYPE_IF, 1));
    return bodies[0];
  }

  CUresult Instantiate(uint64_t flags = 0) {
    return cuGraphInstantiate(&executable, graph, flags);
  }
  // Launches `graph` and waits.
  CUresult Run() {
    if (executable == nullptr) EXPECT_CUDA(Instantiate());
    EXPECT_CUDA(cuGraphLaunch(executable, stream));
    return cuStreamSynchronize(stream);
  }
  void BeginCapture() const {
    EXPECT_CUDA(
        cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  }

  Hooks& hooks = *FindHooks();
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction add = nullptr;
  CUfunction set = nullptr;
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUgraphNode node = nullptr;
  CUgraph* bodies = nullptr;
  CUdeviceptr x = 0;  // An integer, at first 0.
  CUdeviceptr y = 0;  // Another.
  CUDA_KERNEL_NODE_PARAMS kernel{};
  std::array<uint64_t, 3> values{};
  std::array<void*, 3> pointers{};
};

// A planted fault: calls that end in one that fails with `code`, having
// reported just one line, which mentions `rule`.
struct Breach {
  const char* rule;
  CUresult code;
  CUresult (*commit)(TestGpu& gpu);
};

inline void ExpectCaught(std::span<const Breach> breaches) {
  for (const auto& [rule, code, commit] : breaches) {
    SCOPED_TRACE(rule);
    TestGpu gpu;
    EXPECT_EQ(commit(gpu), code);
    const std::vector<std::string> reports = gpu.hooks.TakeReports();
    EXPECT_EQ(reports.size(), 1);
    for (const std::string& report : reports) {
      EXPECT_NE(report.find(rule), std::string::npos) << report;
    }
  }
}

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_TEST_GPU_H_
