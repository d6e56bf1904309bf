// A planted fault for each check of a call's handles, flags and other
// arguments.

#include "tests/sim/cuda/test_gpu.h"

namespace xla_gpu::sim {
namespace {

constexpr CUresult kInvalid = CUDA_ERROR_INVALID_VALUE;
constexpr CUresult kUnsupported = CUDA_ERROR_NOT_SUPPORTED;
constexpr CUmemAllocationProp kOnDevice = {
    .type = CU_MEM_ALLOCATION_TYPE_PINNED,
    .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};

CUresult Create(const CUmemAllocationProp& properties, uint64_t flags = 0) {
  CUmemGenericAllocationHandle handle = 0;
  return cuMemCreate(&handle, kPage, &properties, flags);
}

CUresult Launch(TestGpu& gpu, void** arguments, void** extra) {
  return cuLaunchKernel(gpu.add, 1, 1, 1, 1, 1, 1, 0, gpu.stream, arguments,
                        extra);
}

// A stream in a context of its own.
CUstream ForeignStream(TestGpu& gpu) {
  EXPECT_CUDA(cuCtxCreate(&gpu.context, nullptr, 0, 1));
  return gpu.NewStream();
}

TEST(ArgumentsTest, Handles) {
  const Breach breaches[] = {
      {"no such device", CUDA_ERROR_INVALID_DEVICE,
       [](TestGpu& gpu) { return cuDevicePrimaryCtxRetain(&gpu.context, 2); }},
      {"context was destroyed", CUDA_ERROR_INVALID_CONTEXT,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuDevicePrimaryCtxRelease(0));
         return cuCtxSetCurrent(gpu.context);
       }},
      {"not retained", CUDA_ERROR_INVALID_CONTEXT,
       [](TestGpu& gpu) { return cuDevicePrimaryCtxRelease(1); }},
      {"released, not destroyed", CUDA_ERROR_INVALID_CONTEXT,
       [](TestGpu& gpu) { return cuCtxDestroy(gpu.context); }},
      {"no context is current", CUDA_ERROR_INVALID_CONTEXT,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuCtxPopCurrent(nullptr));
         return cuCtxPopCurrent(nullptr);
       }},
      {"the module was destroyed", CUDA_ERROR_INVALID_HANDLE,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuModuleUnload(gpu.module));
         return cuModuleUnload(gpu.module);
       }},
      {"function's module was destroyed", CUDA_ERROR_INVALID_HANDLE,
       [](TestGpu& gpu) {
         gpu.Increment(gpu.graph, gpu.x);
         EXPECT_CUDA(cuModuleUnload(gpu.module));
         return gpu.Instantiate();
       }},
      {"event was destroyed", CUDA_ERROR_INVALID_HANDLE,
       [](TestGpu& gpu) {
         CUevent event = gpu.Record(gpu.stream);
         EXPECT_CUDA(cuEventDestroy(event));
         return cuEventQuery(event);
       }},
      {"the graph was destroyed", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuGraphDestroy(gpu.graph));
         return gpu.Instantiate();
       }},
      {"node's graph was destroyed", kInvalid,
       [](TestGpu& gpu) {
         gpu.Increment(gpu.graph, gpu.x);
         EXPECT_CUDA(cuGraphDestroy(gpu.graph));
         return cuGraphKernelNodeGetParams(gpu.node, &gpu.kernel);
       }},
      {"conditional handle was destroyed", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddConditional(gpu.graph, 0, CU_GRAPH_COND_TYPE_IF, 1);
       }},
      {"executable graph was destroyed", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(gpu.Instantiate());
         EXPECT_CUDA(cuGraphExecDestroy(gpu.executable));
         return cuGraphLaunch(gpu.executable, gpu.stream);
       }},
      {"per-thread default streams", kUnsupported,
       [](TestGpu& gpu) { return cuStreamQuery(CU_STREAM_PER_THREAD); }},
      {"the kernel and the stream differ", CUDA_ERROR_INVALID_HANDLE,
       [](TestGpu& gpu) {
         gpu.stream = ForeignStream(gpu);
         return Launch(gpu, gpu.Kernel(gpu.add, gpu.x, gpu.x)->kernelParams,
                       nullptr);
       }},
      {"the event and the stream differ", CUDA_ERROR_INVALID_HANDLE,
       [](TestGpu& gpu) {
         CUevent event = gpu.Record(gpu.stream);
         return cuEventRecord(event, ForeignStream(gpu));
       }},
      {"has no timing", CUDA_ERROR_INVALID_HANDLE,
       [](TestGpu& gpu) {
         CUevent event = nullptr;
         float milliseconds = 0;
         EXPECT_CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
         EXPECT_CUDA(cuEventRecord(event, gpu.stream));
         return cuEventElapsedTime(&milliseconds, event, event);
       }},
  };
  ExpectCaught(breaches);
}

TEST(ArgumentsTest, Flags) {
  const Breach breaches[] = {
      {"flags must be 0", kInvalid, [](TestGpu& gpu) { return cuInit(1); }},
      {"flags must be 0", kInvalid,
       [](TestGpu& gpu) { return cuGraphCreate(&gpu.graph, 1); }},
      {"flags must be 0", kInvalid,
       [](TestGpu& gpu) { return cuMemHostGetDevicePointer(&gpu.x, &gpu, 1); }},
      {"flags must be 0", kInvalid,
       [](TestGpu& gpu) {
         return cuMemAddressReserve(&gpu.x, kPage, 0, 0, 1);
       }},
      {"flags must be 0", kInvalid,
       [](TestGpu& gpu) { return Create(kOnDevice, 1); }},
      {"flags must be 0", kInvalid,
       [](TestGpu& gpu) {
         return cuMemMap(gpu.Reserve(kPage), kPage, 0, gpu.NewPages(), 1);
       }},
      {"copy node's flags", kInvalid,
       [](TestGpu& gpu) {
         auto parameters = gpu.Zeroed(CU_GRAPH_NODE_TYPE_MEMCPY);
         parameters.memcpy.flags = 1;
         return cuGraphAddNode(&gpu.node, gpu.graph, nullptr, nullptr, 0,
                               &parameters);
       }},
      {"a flag is unknown", kInvalid,
       [](TestGpu& gpu) { return cuStreamCreate(&gpu.stream, 2); }},
      {"a flag is unknown", kInvalid,
       [](TestGpu& gpu) {
         CUevent event = nullptr;
         return cuEventCreate(&event, CU_EVENT_INTERPROCESS);
       }},
      {"a flag is unknown", kInvalid,
       [](TestGpu& gpu) {
         return gpu.Instantiate(CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
       }},
      {"a flag is unknown", kInvalid,
       [](TestGpu& gpu) {
         CUgraphConditionalHandle handle = 0;
         return cuGraphConditionalHandleCreate(&handle, gpu.graph, gpu.context,
                                               0, 2);
       }},
      {"only in a capture", kInvalid,
       [](TestGpu& gpu) {
         return cuStreamWaitEvent(gpu.stream, gpu.Record(nullptr),
                                  CU_EVENT_WAIT_EXTERNAL);
       }},
      {"per-thread default streams", kUnsupported,
       [](TestGpu& gpu) {
         return cuGetProcAddress("cuInit", gpu.pointers.data(), CUDA_VERSION,
                                 CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
                                 nullptr);
       }},
  };
  ExpectCaught(breaches);
}

TEST(ArgumentsTest, QueriesAndLaunches) {
  const Breach breaches[] = {
      // As in the real driver, only the null result tells of this one.
      {"the version of its signature", CUDA_SUCCESS,
       [](TestGpu& gpu) {
         return cuGetProcAddress("cuGraphAddNode", gpu.pointers.data(), 12020,
                                 0, nullptr);
       }},
      {"needs some room", kInvalid,
       [](TestGpu& gpu) {
         char name = 0;
         return cuDeviceGetName(&name, 0, 0);
       }},
      {"attribute is unknown", kInvalid,
       [](TestGpu& gpu) {
         int value = 0;
         return cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX, 0);
       }},
      {"attribute is unknown", kInvalid,
       [](TestGpu& gpu) {
         int value = 0;
         return cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX, gpu.add);
       }},
      {"attribute is read-only", kInvalid,
       [](TestGpu& gpu) {
         return cuFuncSetAttribute(gpu.add, CU_FUNC_ATTRIBUTE_NUM_REGS, 8);
       }},
      {"block must not be empty", kInvalid,
       [](TestGpu& gpu) {
         int blocks = 0;
         return cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, gpu.add, 0,
                                                            0);
       }},
      {"options are null", kInvalid,
       [](TestGpu& gpu) {
         return cuModuleLoadDataEx(&gpu.module, kTestKernels, 1, nullptr,
                                   nullptr);
       }},
      {"argument of the kernel is missing", kInvalid,
       [](TestGpu& gpu) { return Launch(gpu, nullptr, nullptr); }},
      {"an unknown key", kInvalid,
       [](TestGpu& gpu) {
         void* extra[] = {&gpu, nullptr, CU_LAUNCH_PARAM_END};
         return Launch(gpu, nullptr, extra);
       }},
      {"holds all the arguments", kInvalid,
       [](TestGpu& gpu) {
         size_t size = sizeof gpu.values - 1;
         void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &gpu.values,
                          CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                          CU_LAUNCH_PARAM_END};
         return Launch(gpu, nullptr, extra);
       }},
      {"host function is null", kInvalid,
       [](TestGpu& gpu) {
         return cuLaunchHostFunc(gpu.stream, nullptr, &gpu);
       }},
  };
  ExpectCaught(breaches);
}

TEST(ArgumentsTest, Memory) {
  const Breach breaches[] = {
      {"size must not be 0", kInvalid,
       [](TestGpu& gpu) { return cuMemAlloc(&gpu.x, 0); }},
      {"a power of two", kInvalid,
       [](TestGpu& gpu) {
         return cuMemAddressReserve(&gpu.x, kPage, 3, 0, 0);
       }},
      {"must be CU_MEM_ALLOCATION_TYPE_PINNED", kInvalid,
       [](TestGpu& gpu) { return Create({.location = kOnDevice.location}); }},
      {"location must be a device", kInvalid,
       [](TestGpu& gpu) { return Create({.type = kOnDevice.type}); }},
      {"at least one device", kInvalid,
       [](TestGpu& gpu) {
         const CUmemAccessDesc grant{};
         return cuMemSetAccess(gpu.MapPage(), kPage, &grant, 0);
       }},
      {"is not pinned", kInvalid,
       [](TestGpu& gpu) { return cuMemHostGetDevicePointer(&gpu.x, &gpu, 0); }},
      {"host, device or unified", kInvalid,
       [](TestGpu& gpu) {
         CUDA_MEMCPY3D copy = gpu.Copy(gpu.x, gpu.y);
         copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
         return gpu.AddCopy(gpu.graph, copy);
       }},
  };
  ExpectCaught(breaches);
}

TEST(ArgumentsTest, Nodes) {
  const Breach breaches[] = {
      {"dependencies are null", kInvalid,
       [](TestGpu& gpu) {
         return cuGraphAddEmptyNode(&gpu.node, gpu.graph, nullptr, 1);
       }},
      {"dependencies are null", kInvalid,
       [](TestGpu& gpu) {
         return cuGraphAddDependencies(gpu.graph, nullptr, nullptr, nullptr, 1);
       }},
      {"of another graph", kInvalid,
       [](TestGpu& gpu) {
         CUgraphNode first = gpu.Increment(gpu.graph, gpu.x);
         gpu.Increment(gpu.graph, gpu.y);
         return cuGraphAddDependencies(gpu.NewGraph(), &first, &gpu.node,
                                       nullptr, 1);
       }},
      {"nodes of this type", kUnsupported,
       [](TestGpu& gpu) {
         auto parameters = gpu.Zeroed(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
         return cuGraphAddNode(&gpu.node, gpu.graph, nullptr, nullptr, 0,
                               &parameters);
       }},
      {"of another type", kInvalid,
       [](TestGpu& gpu) {
         return cuGraphChildGraphNodeGetGraph(gpu.Increment(gpu.graph, gpu.x),
                                              &gpu.graph);
       }},
      {"only priority", kUnsupported,
       [](TestGpu& gpu) {
         CUkernelNodeAttrValue value{};
         return cuGraphKernelNodeGetAttribute(gpu.Increment(gpu.graph, gpu.x),
                                              CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                              &value);
       }},
      {"no clone of the node", kInvalid,
       [](TestGpu& gpu) {
         return cuGraphNodeFindInClone(
             &gpu.node, gpu.Increment(gpu.graph, gpu.x), gpu.graph);
       }},
  };
  ExpectCaught(breaches);
}

TEST(ArgumentsTest, WhatIsMerelyAbsentIsRefusedQuietly) {
  TestGpu gpu;
  const char* name = nullptr;
  EXPECT_EQ(cuGetErrorName(CUDA_ERROR_ECC_UNCORRECTABLE, &name), kInvalid);
  EXPECT_EQ(cuGetErrorName(CUDA_SUCCESS, nullptr), kInvalid);
  EXPECT_EQ(cuModuleGetFunction(&gpu.add, gpu.module, "other"),
            CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuMemAddressReserve(&gpu.x, size_t{1} << 62, 0, 0, 0),
            CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_TRUE(gpu.hooks.TakeReports().empty());
  gpu.hooks.Reset({.devices = 0});
  EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
  EXPECT_TRUE(gpu.hooks.TakeReports().empty());
}

}  // namespace
}  // namespace xla_gpu::sim
