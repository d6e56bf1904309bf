// The entry points that only users' own programs call, under `./dev sim`.

#include <cstddef>

#include "tests/sim/cuda/test_gpu.h"

namespace xla_gpu::sim {
namespace {

TEST(QueriesTest, ListRootsEdgesAndDependents) {
  TestGpu gpu;
  CUgraphNode first = gpu.Increment(gpu.graph, gpu.x);
  CUgraphNode second = gpu.Increment(gpu.graph, gpu.x, 1, {first});
  CUgraphNode from = nullptr;
  CUgraphNode to = nullptr;
  size_t count = 0;
  EXPECT_CUDA(cuGraphGetRootNodes(gpu.graph, nullptr, &count));
  EXPECT_EQ(count, 1);
  EXPECT_CUDA(cuGraphGetEdges(gpu.graph, &from, &to, nullptr, &count));
  EXPECT_EQ((Nodes{from, to}), (Nodes{first, second}));
  EXPECT_CUDA(cuGraphNodeGetDependentNodes(first, &from, nullptr, &count));
  EXPECT_EQ(from, second);
}

TEST(QueriesTest, GiveBackACopysParameters) {
  TestGpu gpu;
  EXPECT_CUDA(gpu.AddCopy(gpu.graph, TestGpu::Copy(gpu.x, gpu.y)));
  CUDA_MEMCPY3D copy = TestGpu::Copy(0, 0);
  EXPECT_CUDA(cuGraphMemcpyNodeGetParams(gpu.node, &copy));
  EXPECT_EQ(copy.dstDevice, gpu.x);
  EXPECT_EQ(copy.srcDevice, gpu.y);
}

TEST(QueriesTest, ShowACaptureAndAPriority) {
  TestGpu gpu;
  CUstream stream = nullptr;
  int priority = 0;
  EXPECT_CUDA(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
  EXPECT_CUDA(cuStreamGetPriority(stream, &priority));
  EXPECT_EQ(priority, -1);

  EXPECT_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  gpu.Add(stream, gpu.x, gpu.y, 1);
  CUstreamCaptureStatus status{};
  CUgraph during = nullptr;
  CUgraph after = nullptr;
  size_t last = 0;
  EXPECT_CUDA(cuStreamGetCaptureInfo(stream, &status, nullptr, &during, nullptr,
                                     nullptr, &last));
  EXPECT_CUDA(cuStreamEndCapture(stream, &after));
  EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_EQ(during, after);
  EXPECT_EQ(last, 1);
}

TEST(QueriesTest, AnUploadedGraphCallsItsUpdatedHostNode) {
  TestGpu gpu;
  int before = 0;
  int after = 0;
  CUDA_HOST_NODE_PARAMS host = {
      [](void* calls) { ++*static_cast<int*>(calls); }, &before};
  EXPECT_CUDA(cuGraphAddHostNode(&gpu.node, gpu.graph, nullptr, 0, &host));
  CUgraphExec executable = nullptr;
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters = {.result_out =
                                                  CUDA_GRAPH_INSTANTIATE_ERROR};
  EXPECT_CUDA(
      cuGraphInstantiateWithParams(&executable, gpu.graph, &parameters));
  EXPECT_EQ(parameters.result_out, CUDA_GRAPH_INSTANTIATE_SUCCESS);
  host.userData = &after;
  EXPECT_CUDA(cuGraphExecHostNodeSetParams(executable, gpu.node, &host));
  EXPECT_CUDA(cuGraphUpload(executable, gpu.stream));
  EXPECT_CUDA(cuGraphLaunch(executable, gpu.stream));
  EXPECT_CUDA(cuStreamSynchronize(gpu.stream));
  EXPECT_EQ(before, 0);
  EXPECT_EQ(after, 1);
}

}  // namespace
}  // namespace xla_gpu::sim
