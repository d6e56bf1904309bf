// A planted fault for each rule about graphs.

#include "tests/sim/cuda/test_gpu.h"

namespace xla_gpu::sim {
namespace {

constexpr CUresult kInvalid = CUDA_ERROR_INVALID_VALUE;
constexpr auto kMove = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
constexpr auto kIf = CU_GRAPH_COND_TYPE_IF;

// Joins two new nodes: kernels, unless `is_from_fill`.
CUresult Join(TestGpu& gpu, CUgraphEdgeData data, bool is_from_fill = false) {
  CUgraphNode to = gpu.Increment(gpu.graph, gpu.x);
  EXPECT_CUDA(is_from_fill ? gpu.AddFill(gpu.graph, {gpu.y, 0, 0, 4, 1, 1})
                           : gpu.AddKernel(gpu.graph, &gpu.kernel));
  return cuGraphAddDependencies(gpu.graph, &gpu.node, &to, &data, 1);
}

CUgraph OneKernel(TestGpu& gpu) {
  CUgraph graph = gpu.NewGraph();
  gpu.Increment(graph, gpu.x);
  return graph;
}

// `add`, in a context of its own.
CUfunction ForeignKernel() {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  EXPECT_CUDA(cuCtxCreate(&context, nullptr, 0, 1));
  EXPECT_CUDA(cuModuleLoadData(&module, kTestKernels));
  EXPECT_CUDA(cuModuleGetFunction(&function, module, "add"));
  EXPECT_CUDA(cuCtxPopCurrent(&context));
  return function;
}

CUresult Instantiate(TestGpu& gpu, CUgraphInstantiateResult expected) {
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{};
  const CUresult result =
      cuGraphInstantiateWithParams(&gpu.executable, gpu.graph, &parameters);
  EXPECT_EQ(parameters.result_out, expected);
  return result;
}

// Updates an executable of one kernel to `next`.
CUresult Update(TestGpu& gpu, CUgraph next, CUgraphExecUpdateResult expected) {
  gpu.Increment(gpu.graph, gpu.x);
  EXPECT_CUDA(gpu.Instantiate(CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY));
  CUgraphExecUpdateResultInfo info{};
  const CUresult result = cuGraphExecUpdate(gpu.executable, next, &info);
  EXPECT_EQ(info.result, expected);
  return result;
}

TEST(GraphRulesTest, Building) {
  const Breach breaches[] = {
      {"zero all of CUgraphNodeParams", kInvalid,
       [](TestGpu& gpu) {
         auto parameters = gpu.Zeroed(CU_GRAPH_NODE_TYPE_EMPTY);
         parameters.reserved1[20] = 1;
         return cuGraphAddNode(&gpu.node, gpu.graph, nullptr, nullptr, 0,
                               &parameters);
       }},
      {"zero all of CUgraphEdgeData", kInvalid,
       [](TestGpu& gpu) { return Join(gpu, {.reserved = {1}}); }},
      {"must not be repeated", kInvalid,
       [](TestGpu& gpu) {
         CUgraphNode first = gpu.Increment(gpu.graph, gpu.x);
         return gpu.AddKernel(gpu.graph, &gpu.kernel, {first, first});
       }},
      {"of the same graph", kInvalid,
       [](TestGpu& gpu) {
         OneKernel(gpu);
         return gpu.AddKernel(gpu.graph, &gpu.kernel, {gpu.node});
       }},
      {"has a cycle", kInvalid,
       [](TestGpu& gpu) {
         CUgraphNode first = gpu.Increment(gpu.graph, gpu.x);
         gpu.Increment(gpu.graph, gpu.x, 1, {first});
         EXPECT_CUDA(
             cuGraphAddDependencies(gpu.graph, &gpu.node, &first, nullptr, 1));
         return Instantiate(gpu, CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
       }},
      {"not both", kInvalid,
       [](TestGpu& gpu) {
         void* extra[] = {CU_LAUNCH_PARAM_END};
         gpu.Kernel(gpu.add, gpu.x, gpu.x)->extra = extra;
         return gpu.AddKernel(gpu.graph, &gpu.kernel);
       }},
      {"with cuFuncSetAttribute", kInvalid,
       [](TestGpu& gpu) {
         gpu.Kernel(gpu.add, gpu.x, gpu.x)->sharedMemBytes = 49153;
         return gpu.AddKernel(gpu.graph, &gpu.kernel);
       }},
      {"1, 2 or 4 bytes", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddFill(gpu.graph, {gpu.x, 0, 0, 8, 1, 1});
       }},
      {"must fit its element", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddFill(gpu.graph, {gpu.x, 0, 256, 1, 1, 1});
       }},
      {"aligned to its element", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddFill(gpu.graph, {gpu.x + 1, 0, 0, 2, 1, 1});
       }},
      {"not all allocated", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddFill(gpu.graph, {gpu.x, 0, 0, 4, 4, 1});
       }},
      {"fill node must not be empty", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddFill(gpu.graph, {gpu.x, 0, 0, 4, 0, 1});
       }},
      {"of height 1", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddFill(gpu.graph, {gpu.x, 0, 0, 4, 1, 0});
       }},
      {"copy node must not be empty", kInvalid,
       [](TestGpu& gpu) {
         CUDA_MEMCPY3D copy = gpu.Copy(gpu.x, gpu.y);
         copy.WidthInBytes = 0;
         return gpu.AddCopy(gpu.graph, copy);
       }},
      {"Height and Depth 1", kInvalid,
       [](TestGpu& gpu) {
         CUDA_MEMCPY3D copy = gpu.Copy(gpu.x, gpu.y);
         copy.Depth = 0;
         return gpu.AddCopy(gpu.graph, copy);
       }},
      {"belongs to a child", kInvalid,
       [](TestGpu& gpu) {
         CUgraph child = OneKernel(gpu);
         EXPECT_CUDA(gpu.AddChild(child, kMove));
         return cuGraphDestroy(child);
       }},
      {"belongs to a child", kInvalid,
       [](TestGpu& gpu) {
         CUgraph child = OneKernel(gpu);
         EXPECT_CUDA(gpu.AddChild(child, kMove));
         return gpu.AddChild(child, kMove);
       }},
      {"moved into itself", kInvalid,
       [](TestGpu& gpu) { return gpu.AddChild(gpu.graph, kMove); }},
      {"moved into itself", kInvalid,
       [](TestGpu& gpu) {
         CUgraph outer = gpu.graph, inner = OneKernel(gpu);
         EXPECT_CUDA(gpu.AddChild(inner, kMove));
         gpu.graph = inner;
         return gpu.AddChild(outer, kMove);
       }},
      {"child graph must not be empty", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(gpu.AddChild(gpu.NewGraph()));
         return gpu.Instantiate();
       }},
      {"must join two kernels", kInvalid,
       [](TestGpu& gpu) {
         return Join(gpu, {1, 0, 1}, /*is_from_fill=*/true);
       }},
      {"to_port 0", kInvalid,
       [](TestGpu& gpu) { return Join(gpu, {1, 1, 1}); }},
      {"griddepcontrol.wait", kInvalid,
       [](TestGpu& gpu) { return Join(gpu, {1, 0, 1}); }},
  };
  ExpectCaught(breaches);
}

TEST(GraphRulesTest, AProgrammaticEdgeMayLeadToAKernelThatWaits) {
  TestGpu gpu;
  CUgraphNode producer = gpu.Increment(gpu.graph, gpu.x, 5);
  std::string text = kTestKernels;
  text.insert(text.find("ld.global"), "griddepcontrol.wait;");
  EXPECT_CUDA(cuModuleLoadData(&gpu.module, text.c_str()));
  EXPECT_CUDA(cuModuleGetFunction(&gpu.add, gpu.module, "add"));
  CUgraphNode consumer =
      gpu.KernelNode(gpu.graph, gpu.Kernel(gpu.add, gpu.y, gpu.x, 1));
  const CUgraphEdgeData data = {
      .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
      .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  EXPECT_CUDA(
      cuGraphAddDependencies(gpu.graph, &producer, &consumer, &data, 1));
  EXPECT_CUDA(gpu.Run());
  EXPECT_EQ(gpu.Read(gpu.y), 6);
  EXPECT_TRUE(gpu.hooks.TakeReports().empty());
}

TEST(GraphRulesTest, Conditionals) {
  const Breach breaches[] = {
      {"a WHILE one", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddConditional(gpu.graph, gpu.NewCondition(gpu.graph),
                                   CU_GRAPH_COND_TYPE_WHILE, 2);
       }},
      {"belongs to a child or conditional", kInvalid,
       [](TestGpu& gpu) {
         return cuGraphInstantiate(&gpu.executable, gpu.NewBody(gpu.graph), 0);
       }},
      {"on the graph that will hold", kInvalid,
       [](TestGpu& gpu) {
         return gpu.AddConditional(gpu.graph, gpu.NewCondition(gpu.NewGraph()),
                                   kIf, 1);
       }},
      {"only one node", kInvalid,
       [](TestGpu& gpu) {
         const auto handle = gpu.NewCondition(gpu.graph);
         EXPECT_CUDA(gpu.AddConditional(gpu.graph, handle, kIf, 1));
         return gpu.AddConditional(gpu.graph, handle, kIf, 1);
       }},
      {"must have the context of its handle", kInvalid,
       [](TestGpu& gpu) {
         const auto handle = gpu.NewCondition(gpu.graph);
         EXPECT_CUDA(cuCtxCreate(&gpu.context, nullptr, 0, 0));
         return gpu.AddConditional(gpu.graph, handle, kIf, 1);
       }},
      {"must keep to the context", kInvalid,
       [](TestGpu& gpu) {
         gpu.add = ForeignKernel();
         gpu.Increment(gpu.NewBody(gpu.graph), gpu.x);
         return gpu.Instantiate();
       }},
      {"handle has no node", kInvalid,
       [](TestGpu& gpu) {
         gpu.NewCondition(gpu.graph);
         return Instantiate(gpu,
                            CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED);
       }},
      {"handle has no value", CUDA_ERROR_LAUNCH_FAILED,
       [](TestGpu& gpu) {
         EXPECT_CUDA(gpu.AddConditional(gpu.graph, gpu.NewCondition(gpu.graph),
                                        kIf, 1));
         return gpu.Run();
       }},
      {"from one thread", CUDA_ERROR_LAUNCH_FAILED,
       [](TestGpu& gpu) {
         const auto handle = gpu.NewCondition(gpu.graph);
         gpu.Kernel(gpu.set, handle, gpu.x)->blockDimX = 2;
         EXPECT_CUDA(
             gpu.AddConditional(gpu.graph, handle, kIf, 1,
                                {gpu.KernelNode(gpu.graph, &gpu.kernel)}));
         return gpu.Run();
       }},
      {"not one of the running graph", CUDA_ERROR_LAUNCH_FAILED,
       [](TestGpu& gpu) {
         gpu.KernelNode(
             gpu.graph,
             gpu.Kernel(gpu.set, gpu.NewCondition(gpu.NewGraph()), gpu.x));
         return gpu.Run();
       }},
      {"host or event nodes", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuGraphAddEventWaitNode(
             &gpu.node, gpu.NewBody(gpu.NewBody(gpu.graph)), nullptr, 0,
             gpu.Record(gpu.stream)));
         return gpu.Instantiate();
       }},
      {"only device or pinned memory", kInvalid,
       [](TestGpu& gpu) {
         const auto pageable = reinterpret_cast<CUdeviceptr>(&gpu.values);
         EXPECT_CUDA(
             gpu.AddCopy(gpu.NewBody(gpu.graph), gpu.Copy(gpu.x, pageable)));
         return gpu.Instantiate();
       }},
      {"cannot be a child", CUDA_ERROR_NOT_SUPPORTED,
       [](TestGpu& gpu) {
         CUgraph child = gpu.NewGraph();
         gpu.NewBody(child);
         return gpu.AddChild(child, kMove);
       }},
      {"cannot be a child", CUDA_ERROR_NOT_SUPPORTED,
       [](TestGpu& gpu) {
         CUgraph child = OneKernel(gpu);
         EXPECT_CUDA(gpu.AddChild(child, kMove));
         gpu.NewBody(child);
         return gpu.Instantiate();
       }},
      {"cannot be cloned", CUDA_ERROR_NOT_SUPPORTED,
       [](TestGpu& gpu) {
         gpu.NewBody(gpu.graph);
         return cuGraphClone(&gpu.graph, gpu.graph);
       }},
      {"only one live executable", CUDA_ERROR_NOT_SUPPORTED,
       [](TestGpu& gpu) {
         gpu.NewBody(gpu.graph);
         EXPECT_CUDA(gpu.Instantiate());
         EXPECT_CUDA(cuGraphExecDestroy(gpu.executable));
         EXPECT_CUDA(gpu.Instantiate());
         return gpu.Instantiate();
       }},
  };
  ExpectCaught(breaches);
}

TEST(GraphRulesTest, Updates) {
  const Breach breaches[] = {
      {"must still be alive", kInvalid,
       [](TestGpu& gpu) {
         gpu.Increment(gpu.graph, gpu.x);
         EXPECT_CUDA(gpu.Instantiate());
         EXPECT_CUDA(cuGraphDestroy(gpu.graph));
         return cuGraphExecKernelNodeSetParams(gpu.executable, gpu.node,
                                               &gpu.kernel);
       }},
      {"a node's context", kInvalid,
       [](TestGpu& gpu) {
         gpu.Increment(gpu.graph, gpu.x);
         EXPECT_CUDA(gpu.Instantiate());
         gpu.kernel.func = ForeignKernel();
         return cuGraphExecKernelNodeSetParams(gpu.executable, gpu.node,
                                               &gpu.kernel);
       }},
      {"kind or device of memory", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(gpu.AddCopy(gpu.graph, gpu.Copy(gpu.x, gpu.y)));
         EXPECT_CUDA(gpu.Instantiate());
         const CUDA_MEMCPY3D copy = gpu.Copy(gpu.x, gpu.MapPage());
         return cuGraphExecMemcpyNodeSetParams(gpu.executable, gpu.node, &copy,
                                               gpu.context);
       }},
      {"the size of a fill", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(gpu.AddFill(gpu.graph, {gpu.x, 0, 0, 1, 4, 1}));
         EXPECT_CUDA(gpu.Instantiate());
         const CUDA_MEMSET_NODE_PARAMS fill = {gpu.x, 0, 0, 1, 2, 1};
         return cuGraphExecMemsetNodeSetParams(gpu.executable, gpu.node, &fill,
                                               gpu.context);
       }},
      {"inside a cloned child", kInvalid,
       [](TestGpu& gpu) {
         CUgraph child = OneKernel(gpu);
         size_t count = 1;
         EXPECT_CUDA(gpu.AddChild(child));
         EXPECT_CUDA(cuGraphChildGraphNodeGetGraph(gpu.node, &child));
         EXPECT_CUDA(cuGraphGetNodes(child, &gpu.node, &count));
         EXPECT_CUDA(gpu.Instantiate());
         return cuGraphExecKernelNodeSetParams(gpu.executable, gpu.node,
                                               &gpu.kernel);
       }},
      {"the same nodes and edges", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(gpu.AddChild(OneKernel(gpu)));
         EXPECT_CUDA(gpu.Instantiate());
         return cuGraphExecChildGraphNodeSetParams(gpu.executable, gpu.node,
                                                   gpu.NewGraph());
       }},
      {"a moved child one by one", kInvalid,
       [](TestGpu& gpu) {
         CUgraph next = OneKernel(gpu);
         EXPECT_CUDA(gpu.AddChild(OneKernel(gpu), kMove));
         EXPECT_CUDA(gpu.Instantiate());
         return cuGraphExecChildGraphNodeSetParams(gpu.executable, gpu.node,
                                                   next);
       }},
      {"the type of a conditional", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
       [](TestGpu& gpu) {
         CUgraph next = gpu.NewGraph();
         gpu.NewBody(gpu.graph);
         EXPECT_CUDA(gpu.AddConditional(next, gpu.NewCondition(next),
                                        CU_GRAPH_COND_TYPE_WHILE, 1));
         gpu.Increment(next, gpu.x);
         return Update(gpu, next,
                       CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED);
       }},
      {"parameters never change", kInvalid,
       [](TestGpu& gpu) {
         gpu.NewBody(gpu.graph);
         EXPECT_CUDA(gpu.Instantiate());
         auto parameters = gpu.Zeroed(CU_GRAPH_NODE_TYPE_CONDITIONAL);
         return cuGraphExecNodeSetParams(gpu.executable, gpu.node, &parameters);
       }},
      {"in the same order", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
       [](TestGpu& gpu) {
         CUgraph next = OneKernel(gpu);
         gpu.Increment(next, gpu.x, 1, {gpu.node});
         gpu.Increment(gpu.graph, gpu.y);
         return Update(gpu, next, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
       }},
      {"a node's type", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
       [](TestGpu& gpu) {
         CUgraph next = gpu.NewGraph();
         EXPECT_CUDA(gpu.AddCopy(next, gpu.Copy(gpu.x, gpu.y)));
         return Update(gpu, next, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
       }},
      {"a priority that is in use", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
       [](TestGpu& gpu) {
         CUgraph next = OneKernel(gpu);
         const CUkernelNodeAttrValue urgent = {.priority = -1};
         EXPECT_CUDA(cuGraphKernelNodeSetAttribute(
             gpu.node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &urgent));
         return Update(gpu, next,
                       CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED);
       }},
  };
  ExpectCaught(breaches);
}

}  // namespace
}  // namespace xla_gpu::sim
