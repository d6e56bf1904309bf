// What correct programs can rely on, and what they cannot.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <thread>

#include "tests/sim/cuda/test_gpu.h"

namespace xla_gpu::sim {
namespace {

using Resources = std::map<std::string, int64_t>;

TEST(LookupTest, HandsOutTheSignatureOfTheVersionAskedFor) {
  const TestGpu gpu;
  const struct {
    const char* name;
    int version;
    const char* symbol;
    CUdriverProcAddressQueryResult result;
  } cases[] = {
      {"cuGraphAddNode", 12030, "cuGraphAddNode_v2"},
      {"cuCtxSynchronize", 12080, "cuCtxSynchronize"},
      {"cuCtxSynchronize", 13000, "cuCtxSynchronize_v2"},
      {"cuGraphAddNode", 12020, "", CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT},
      {"cuNothing", 13000, "", CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND}};
  for (const auto& [name, version, symbol, expected] : cases) {
    void* function = gpu.context;  // Anything but null.
    CUdriverProcAddressQueryResult result{};
    EXPECT_CUDA(cuGetProcAddress(name, &function, version, 0, &result));
    EXPECT_EQ(function, dlsym(RTLD_DEFAULT, symbol)) << name;
    EXPECT_EQ(result, expected) << name;
  }
}

TEST(StreamTest, WorkRunsOnlyWhenAWaitNeedsIt) {
  TestGpu gpu;
  CUstream other = gpu.NewStream();
  gpu.Add(gpu.stream, gpu.x, gpu.x, 1);
  CUevent first = gpu.Record(gpu.stream);
  gpu.Add(gpu.stream, gpu.x, gpu.x, 10);
  EXPECT_EQ(gpu.Read(gpu.x), 0);
  EXPECT_CUDA(cuStreamWaitEvent(other, first, 0));
  gpu.Add(other, gpu.y, gpu.x, 100);
  EXPECT_CUDA(cuStreamSynchronize(other));
  EXPECT_EQ(gpu.Read(gpu.y), 101);
  EXPECT_EQ(gpu.Read(gpu.x), 1);

  CUevent second = gpu.Record(gpu.stream);
  EXPECT_EQ(cuEventQuery(second), CUDA_ERROR_NOT_READY);
  while (cuEventQuery(second) == CUDA_ERROR_NOT_READY) continue;
  EXPECT_EQ(gpu.Read(gpu.x), 11);
  float milliseconds = 0;
  EXPECT_CUDA(cuEventElapsedTime(&milliseconds, first, second));
  EXPECT_GT(milliseconds, 0);
}

TEST(StreamTest, TheLegacyStreamWaitsForBlockingOnesEvenDestroyed) {
  TestGpu gpu;
  CUstream blocking = gpu.NewStream(CU_STREAM_DEFAULT);
  gpu.Add(nullptr, gpu.x, gpu.x, 1);
  gpu.Add(blocking, gpu.y, gpu.x, 1);
  EXPECT_CUDA(cuStreamDestroy(blocking));
  EXPECT_EQ(gpu.Read(gpu.y), 2);
}

TEST(StreamTest, PageableSourcesAreReadAtOnceAndPinnedOnesLate) {
  const TestGpu gpu;
  int pageable = 1;
  int* pinned = nullptr;
  ASSERT_EQ(cuMemAllocHost(reinterpret_cast<void**>(&pinned), 4), CUDA_SUCCESS);
  *pinned = 1;
  EXPECT_CUDA(cuMemcpyHtoDAsync(gpu.x, &pageable, 4, nullptr));
  EXPECT_CUDA(cuMemcpyHtoDAsync(gpu.y, pinned, 4, nullptr));
  pageable = *pinned = 2;
  EXPECT_EQ(gpu.Read(gpu.x), 1);
  EXPECT_EQ(gpu.Read(gpu.y), pageable);
}

TEST(StreamTest, TheSeedPicksTheWinnerOfARace) {
  for (bool is_graph : {false, true}) {
    const auto race = [&](uint64_t seed) {
      TestGpu gpu(seed);
      for (int value : {1, 2}) {
        if (is_graph) {
          gpu.KernelNode(gpu.graph, gpu.Kernel(gpu.add, gpu.x, gpu.y, value));
        } else {
          gpu.Add(gpu.NewStream(), gpu.x, gpu.y, value);
        }
      }
      EXPECT_CUDA(is_graph ? gpu.Run() : cuCtxSynchronize());
      return gpu.Read(gpu.x);
    };
    std::set<int> winners;
    for (uint64_t seed = 0; seed < 16; ++seed) {
      const int winner = race(seed);
      EXPECT_EQ(race(seed), winner);
      winners.insert(winner);
    }
    EXPECT_EQ(winners, (std::set{1, 2}));
  }
}

TEST(StreamTest, LaunchesTakePackedArgumentsAndMoreSharedMemoryOnRequest) {
  const TestGpu gpu;
  constexpr int kSharedBytes = 200 << 10;
  uint64_t arguments[] = {gpu.x, gpu.y, 9};
  size_t size = sizeof arguments;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments,
                   CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  EXPECT_CUDA(cuFuncSetAttribute(
      gpu.add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kSharedBytes));
  EXPECT_CUDA(cuLaunchKernel(gpu.add, 1, 1, 1, 1, 1, 1, kSharedBytes, nullptr,
                             nullptr, extra));
  EXPECT_EQ(gpu.Read(gpu.x), 9);
}

TEST(StreamTest, AFaultSticksToItsContext) {
  TestGpu gpu;
  gpu.Add(gpu.stream, 0, gpu.x, 1);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(cuMemAlloc(&gpu.y, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_CUDA(cuCtxCreate(&gpu.context, nullptr, 0, 1));
  EXPECT_EQ(gpu.Read(gpu.NewInteger(5)), 5);
}

TEST(StreamTest, ThreadsShareTheDriver) {
  const TestGpu gpu;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([own = gpu]() mutable {
      EXPECT_CUDA(cuCtxSetCurrent(own.context));
      const CUdeviceptr count = own.NewInteger(0);
      for (int i = 1; i <= 50; ++i) {
        own.Add(nullptr, count, count, 1);
        EXPECT_EQ(own.Read(count), i);
      }
    });
  }
}

TEST(GraphTest, ConditionalsPickTheirBody) {
  const struct {
    CUgraphConditionalNodeType type;
    int size, value;
    int taken;  // Counting from 1.
  } cases[] = {{CU_GRAPH_COND_TYPE_IF, 1, 0, 0},
               {CU_GRAPH_COND_TYPE_IF, 1, 7, 1},
               {CU_GRAPH_COND_TYPE_IF, 2, 0, 2},
               {CU_GRAPH_COND_TYPE_WHILE, 1, 0, 0},
               {CU_GRAPH_COND_TYPE_SWITCH, 3, 0, 1},
               {CU_GRAPH_COND_TYPE_SWITCH, 3, 2, 3},
               {CU_GRAPH_COND_TYPE_SWITCH, 3, 3, 0},
               {CU_GRAPH_COND_TYPE_SWITCH, 3, -1, 0}};
  for (const auto& [type, size, value, taken] : cases) {
    TestGpu gpu;
    const auto handle = gpu.NewCondition(gpu.graph);
    gpu.KernelNode(gpu.graph,
                   gpu.Kernel(gpu.set, handle, gpu.NewInteger(value)));
    EXPECT_CUDA(gpu.AddConditional(gpu.graph, handle, type, size, {gpu.node}));
    for (int i = 0; i < size; ++i) gpu.Increment(gpu.bodies[i], gpu.x, i + 1);
    EXPECT_CUDA(gpu.Run());
    EXPECT_EQ(gpu.Read(gpu.x), taken) << type << " of " << value;
  }
}

// Adds a loop that counts down from `trips`, and returns its body.
CUgraph AddLoop(TestGpu& gpu, CUgraph to, int trips, bool relies_on_default) {
  const CUdeviceptr left = gpu.NewInteger(0);
  const auto handle = gpu.NewCondition(to, CU_GRAPH_COND_ASSIGN_DEFAULT);
  gpu.Increment(to, left, trips);
  if (!relies_on_default) {
    gpu.KernelNode(to, gpu.Kernel(gpu.set, handle, left), {gpu.node});
  }
  EXPECT_CUDA(
      gpu.AddConditional(to, handle, CU_GRAPH_COND_TYPE_WHILE, 1, {gpu.node}));
  CUgraph body = gpu.bodies[0];
  gpu.Increment(body, left, -1);
  gpu.KernelNode(body, gpu.Kernel(gpu.set, handle, left), {gpu.node});
  return body;
}

TEST(GraphTest, LoopsNestAndADefaultAppliesOncePerLaunch) {
  for (bool relies_on_default : {false, true}) {
    TestGpu gpu;
    CUgraph outer = AddLoop(gpu, gpu.graph, 3, relies_on_default);
    gpu.Increment(AddLoop(gpu, outer, 4, relies_on_default), gpu.x);
    EXPECT_CUDA(gpu.Run());
    EXPECT_EQ(gpu.Read(gpu.x), relies_on_default ? 4 : 12);
  }
}

TEST(GraphTest, UpdatesReachBodiesButNotQueuedLaunchesOrTheSource) {
  TestGpu gpu;
  gpu.Increment(gpu.NewBody(gpu.graph), gpu.x, 1);
  EXPECT_CUDA(gpu.Instantiate());
  EXPECT_CUDA(cuGraphLaunch(gpu.executable, gpu.NewStream()));
  EXPECT_CUDA(cuGraphExecKernelNodeSetParams(
      gpu.executable, gpu.node, gpu.Kernel(gpu.add, gpu.x, gpu.x, 10)));
  EXPECT_CUDA(cuGraphLaunch(gpu.executable, gpu.stream));
  EXPECT_CUDA(cuGraphExecDestroy(gpu.executable));
  // The second launch waits for the first, though its stream is another.
  EXPECT_CUDA(cuStreamSynchronize(gpu.stream));
  EXPECT_EQ(gpu.Read(gpu.x), 11);
  EXPECT_CUDA(cuGraphKernelNodeGetParams(gpu.node, &gpu.kernel));
  EXPECT_EQ(*static_cast<uint64_t*>(gpu.kernel.kernelParams[2]), 1);
}

TEST(GraphTest, AChildIsASnapshotThatAnUpdateReplacesWhole) {
  TestGpu gpu;
  CUgraph child = gpu.NewGraph();
  CUgraphNode inner = gpu.Increment(child, gpu.x, 1);
  EXPECT_CUDA(gpu.AddChild(child));
  EXPECT_CUDA(
      cuGraphKernelNodeSetParams(inner, gpu.Kernel(gpu.add, gpu.x, gpu.x, 10)));
  EXPECT_CUDA(gpu.Run());
  EXPECT_EQ(gpu.Read(gpu.x), 1);
  EXPECT_CUDA(
      cuGraphExecChildGraphNodeSetParams(gpu.executable, gpu.node, child));
  EXPECT_CUDA(gpu.Run());
  EXPECT_EQ(gpu.Read(gpu.x), 11);

  CUgraph clone = nullptr;
  CUgraphExecUpdateResultInfo info{};
  EXPECT_CUDA(cuGraphClone(&clone, gpu.graph));
  EXPECT_CUDA(cuGraphExecUpdate(gpu.executable, clone, &info));
  EXPECT_CUDA(gpu.Run());
  EXPECT_EQ(gpu.Read(gpu.x), 12);
}

TEST(GraphTest, AMovedChildsNodesAreUpdatedThroughTheRoot) {
  TestGpu gpu;
  CUgraph child = gpu.NewGraph();
  EXPECT_CUDA(gpu.AddFill(child, {gpu.x, 0, 1, 2, 2, 1}));
  CUgraphNode inner = gpu.node;
  EXPECT_CUDA(gpu.AddChild(child, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE));
  EXPECT_CUDA(gpu.Instantiate());
  CUDA_MEMSET_NODE_PARAMS fill{};
  EXPECT_CUDA(cuGraphMemsetNodeGetParams(inner, &fill));
  fill.dst = gpu.y;
  EXPECT_CUDA(cuGraphExecMemsetNodeSetParams(gpu.executable, inner, &fill,
                                             gpu.context));
  EXPECT_CUDA(gpu.Run());
  EXPECT_EQ(gpu.Read(gpu.x), 0);
  EXPECT_EQ(gpu.Read(gpu.y), 0x10001);
}

TEST(GraphTest, HostAndEventNodesOrderWithOtherStreams) {
  TestGpu gpu;
  CUstream other = gpu.NewStream();
  gpu.Add(other, gpu.x, gpu.x, 1);
  CUevent done = gpu.Record(nullptr);
  int calls = 0;
  const CUDA_HOST_NODE_PARAMS count = {
      [](void* counter) { ++*static_cast<int*>(counter); }, &calls};
  CUgraphNode wait = nullptr, host = nullptr;
  EXPECT_CUDA(
      cuGraphAddEventWaitNode(&wait, gpu.graph, nullptr, 0, gpu.Record(other)));
  EXPECT_CUDA(cuGraphAddHostNode(&host, gpu.graph, &wait, 1, &count));
  EXPECT_CUDA(cuGraphAddEventRecordNode(&gpu.node, gpu.graph, &host, 1, done));
  EXPECT_CUDA(gpu.Instantiate());
  EXPECT_CUDA(cuGraphLaunch(gpu.executable, gpu.stream));
  EXPECT_EQ(calls, 0);
  EXPECT_CUDA(cuEventSynchronize(done));
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(gpu.Read(gpu.x), 1);
}

TEST(CaptureTest, RecordsForksAndPrioritiesWithoutRunning) {
  TestGpu gpu;
  CUstream fork = nullptr;
  EXPECT_CUDA(cuStreamCreateWithPriority(&fork, CU_STREAM_NON_BLOCKING, -2));
  gpu.BeginCapture();
  EXPECT_CUDA(cuMemsetD32Async(gpu.x, 5, 1, gpu.stream));
  EXPECT_CUDA(cuStreamWaitEvent(fork, gpu.Record(gpu.stream), 0));
  gpu.Add(fork, gpu.y, gpu.x, 1);
  EXPECT_CUDA(cuStreamWaitEvent(gpu.stream, gpu.Record(fork), 0));
  EXPECT_CUDA(cuMemcpyDtoDAsync(gpu.x, gpu.y, 4, gpu.stream));
  EXPECT_CUDA(cuStreamEndCapture(gpu.stream, &gpu.graph));
  EXPECT_CUDA(cuCtxSynchronize());
  EXPECT_EQ(gpu.Read(gpu.x), 0);

  Nodes nodes(4);
  size_t count = nodes.size();
  EXPECT_CUDA(cuGraphGetNodes(gpu.graph, nodes.data(), &count));
  EXPECT_EQ(count, 3);
  EXPECT_CUDA(cuGraphNodeGetDependencies(nodes[2], nullptr, nullptr, &count));
  EXPECT_EQ(count, 2);
  CUkernelNodeAttrValue value{};
  EXPECT_CUDA(cuGraphKernelNodeGetAttribute(
      nodes[1], CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  EXPECT_EQ(value.priority, -2);
  EXPECT_CUDA(gpu.Run());
  EXPECT_EQ(gpu.Read(gpu.x), 6);
}

TEST(CaptureTest, AppendsToAConditionalBody) {
  TestGpu gpu;
  CUgraph body = AddLoop(gpu, gpu.graph, 3, /*relies_on_default=*/false);
  EXPECT_CUDA(cuStreamBeginCaptureToGraph(gpu.stream, body, &gpu.node, nullptr,
                                          1, CU_STREAM_CAPTURE_MODE_GLOBAL));
  gpu.Add(gpu.stream, gpu.x, gpu.x, 2);
  EXPECT_CUDA(cuStreamEndCapture(gpu.stream, nullptr));
  EXPECT_CUDA(gpu.Run());
  EXPECT_EQ(gpu.Read(gpu.x), 6);
}

TEST(MemoryTest, KernelNodesSurviveARemapAndFillsSpanMappings) {
  TestGpu gpu;
  const CUdeviceptr first = gpu.MapPage(gpu.Reserve(2 * kPage));
  const CUdeviceptr second = gpu.MapPage(first + kPage);
  gpu.Increment(gpu.graph, second);
  for (int value : {10, 20}) {
    EXPECT_CUDA(cuMemsetD32Async(second - 12, value, 4, gpu.stream));
    EXPECT_CUDA(gpu.Run());
    std::vector<int> values(4);
    EXPECT_CUDA(cuMemcpyDtoH(values.data(), second - 12, 16));
    EXPECT_EQ(values, (std::vector{value, value, value, value + 1}));
    EXPECT_CUDA(cuMemUnmap(second, kPage));
    gpu.MapPage(second);
  }
}

TEST(MemoryTest, PagesLiveUntilReleasedAndUnmapped) {
  const TestGpu gpu;
  constexpr size_t kLarge = size_t{48} << 30;
  const CUdeviceptr range = gpu.Reserve(kLarge);
  CUmemGenericAllocationHandle pages = gpu.NewPages(kLarge);
  EXPECT_CUDA(cuMemMap(range, kLarge, 0, pages, 0));
  EXPECT_CUDA(cuMemRelease(pages));
  EXPECT_EQ(gpu.Create(kLarge, &pages), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_CUDA(cuMemUnmap(range, kLarge));
  EXPECT_CUDA(gpu.Create(kLarge, &pages));
}

TEST(MemoryTest, TheHostGetsPoisonForUnwrittenBytes) {
  const TestGpu gpu;
  const CUdeviceptr address = gpu.Allocate(4);
  EXPECT_CUDA(cuMemsetD16(address, 0x1234, 1));
  EXPECT_EQ(static_cast<uint32_t>(gpu.Read(address)), 0xfbfb1234);
}

TEST(HooksTest, CountKernelsAndResources) {
  TestGpu gpu;
  gpu.Add(gpu.stream, gpu.x, gpu.y, 1);
  EXPECT_CUDA(cuCtxSynchronize());
  const std::vector<KernelRun> runs = gpu.hooks.TakeKernelRuns();
  ASSERT_EQ(runs.size(), 1);
  EXPECT_EQ(runs[0].kernel, "add");
  EXPECT_EQ(runs[0].counters.bytes_moved, 64);
  EXPECT_TRUE(gpu.hooks.TakeKernelRuns().empty());
  EXPECT_CUDA(cuDevicePrimaryCtxRelease(0));
  const Resources leaked = {
      {"allocations", 2}, {"graphs", 1}, {"modules", 1}, {"streams", 1}};
  EXPECT_EQ(gpu.hooks.LiveResources(), leaked);
}

TEST(HooksTest, FailOnlyTheChosenCall) {
  TestGpu gpu;
  const int64_t before = gpu.hooks.CallCount();
  gpu.hooks.FailCall(2, "cuMemAlloc");
  EXPECT_CUDA(cuMemAlloc(&gpu.x, 4));
  EXPECT_CUDA(cuMemFree(gpu.x));
  EXPECT_EQ(cuMemAlloc(&gpu.x, 4), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_CUDA(cuMemAlloc(&gpu.x, 4));
  EXPECT_EQ(gpu.hooks.FailedCall(), "cuMemAlloc");
  EXPECT_EQ(gpu.hooks.CallCount(), before + 4);
}

// The environment is read once, so each of these starts a process.
class EnvironmentTest : public testing::Test {
 protected:
  EnvironmentTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(EnvironmentTest, DescribesTheDevicesAndTheCallToFail) {
  const auto run = [] {
    setenv("XLA_GPU_SIM_DEVICES", "3", 1);
    setenv("XLA_GPU_SIM_MEMORY", "4096", 1);
    setenv("XLA_GPU_SIM_FAIL", "cuDeviceTotalMem:2", 1);
    int devices = 0;
    size_t bytes = 0;
    cuInit(0);
    cuDeviceGetCount(&devices);
    cuDeviceTotalMem(&bytes, 2);
    std::fprintf(stderr, "%d of %zu, then %d", devices, bytes,
                 cuDeviceTotalMem(&bytes, 2));
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "3 of 4096, then 999");
}

TEST_F(EnvironmentTest, ABadValueIsAnError) {
  const auto run = [](const char* name, const char* value) {
    setenv(name, value, 1);
    std::_Exit(cuInit(0));
  };
  const testing::ExitedWithCode refused(CUDA_ERROR_INVALID_VALUE);
  EXPECT_EXIT(run("XLA_GPU_SIM_SEED", "many"), refused,
              "XLA_GPU_SIM_SEED must be a number");
  EXPECT_EXIT(run("XLA_GPU_SIM_FAIL", "cuInit"), refused,
              "XLA_GPU_SIM_FAIL must be like");
  EXPECT_EXIT(run("XLA_GPU_SIM_COUNTERS", "."), refused,
              "XLA_GPU_SIM_COUNTERS: cannot write");
}

TEST_F(EnvironmentTest, CountersAreLinesOfJson) {
  const auto run = [] {
    setenv("XLA_GPU_SIM_COUNTERS", "/dev/stderr", 1);
    TestGpu gpu;
    gpu.Add(gpu.stream, gpu.x, gpu.y, 1);
    std::_Exit(cuCtxSynchronize());
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0),
              R"(^\{"kernel": "add", "blocks": 1, "bytes_requested": 8, )"
              R"("bytes_moved": 64, "bank_conflicts": 0, "instructions": 7, )"
              R"("busiest_block_instructions": 7\})");
}

}  // namespace
}  // namespace xla_gpu::sim
