// What mappings, copies and fills allow.

#include <cstddef>
#include <cstdio>
#include <functional>

#include "benchmarks/driver_probes/gpu.h"
#include "benchmarks/driver_probes/questions.h"

namespace xla_gpu {
namespace {

CUDA_MEMCPY3D CopyParams(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
          .srcDevice = from,
          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
          .dstDevice = to,
          .WidthInBytes = bytes,
          .Height = 1,
          .Depth = 1};
}

CUDA_MEMSET_NODE_PARAMS FillParams(CUdeviceptr to, size_t words) {
  return {.dst = to, .value = 7, .elementSize = 4, .width = words, .height = 1};
}

// Adds a node that writes a word to `moving`, or copies one from it to `fixed`.
using AddNode =
    std::function<void(CUgraph, CUdeviceptr moving, CUdeviceptr fixed)>;

// Runs one exec before and after other pages are mapped at `moving`. The old
// pages stay mapped elsewhere, so a node that clings to them does no harm.
bool FollowsRemap(const Gpu& gpu, bool writes, const AddNode& add_node) {
  const size_t page = gpu.page();
  const CUdeviceptr moving = gpu.Reserve(page);
  const CUdeviceptr aside = gpu.Reserve(page);
  const CUdeviceptr fixed = gpu.Allocate(page);
  const CUmemGenericAllocationHandle old_pages = gpu.Create(page);
  gpu.Map(moving, page, old_pages);
  gpu.Write(moving, 1);
  gpu.Write(fixed, 7);
  CUgraph graph = NewGraph();
  add_node(graph, moving, fixed);
  CUgraphExec exec = Instantiate(graph);
  gpu.Run(exec);

  cu::MemUnmap(moving, page);
  gpu.Map(aside, page, old_pages);
  gpu.Map(moving, page, gpu.Create(page));
  gpu.Write(aside, 1);
  gpu.Write(moving, 2);
  CUresult result = cu::GraphLaunch.Try(exec, gpu.stream());
  if (result == CUDA_SUCCESS) result = cu::StreamSynchronize.Try(gpu.stream());
  const bool follows = result == CUDA_SUCCESS &&
                       (writes ? gpu.Read(moving) == 7 && gpu.Read(aside) == 1
                               : gpu.Read(fixed) == 2);
  std::printf("%s: %s, with %s\n", writes ? "writing" : "reading",
              follows ? "yes" : "no", ResultName(result).c_str());
  return follows;
}

}  // namespace

void KernelAfterRemap(const Gpu& gpu) {
  const AddNode add_node = [&](CUgraph graph, auto moving, auto fixed) {
    AddKernel(graph, nullptr, {gpu.Function("add"), {moving, fixed, 0}});
  };
  if (!FollowsRemap(gpu, true, add_node)) Fail("the runtime assumes so");
}

// For these two nothing is assumed, so "no" is an answer too.
void CopyAfterRemap(const Gpu& gpu) {
  for (const bool writes : {true, false}) {
    const AddNode add_node = [&](CUgraph graph, auto moving, auto fixed) {
      const CUDA_MEMCPY3D copy = writes ? CopyParams(moving, fixed, gpu.page())
                                        : CopyParams(fixed, moving, gpu.page());
      CUgraphNode node = nullptr;
      cu::GraphAddMemcpyNode(&node, graph, nullptr, 0, &copy, gpu.context());
    };
    if (!FollowsRemap(gpu, writes, add_node)) return;
  }
}

void FillAfterRemap(const Gpu& gpu) {
  FollowsRemap(gpu, true, [&](CUgraph graph, auto moving, auto) {
    const CUDA_MEMSET_NODE_PARAMS fill = FillParams(moving, gpu.page() / 4);
    CUgraphNode node = nullptr;
    cu::GraphAddMemsetNode(&node, graph, nullptr, 0, &fill, gpu.context());
  });
}

void PartialMappings(const Gpu& gpu) {
  const size_t page = gpu.page();
  const auto map = [&](size_t shift, size_t bytes, size_t offset) {
    return cu::MemMap.Try(gpu.Reserve(4 * page) + shift, bytes, offset,
                          gpu.Create(2 * page), 0);
  };
  Report("mapping a whole handle", map(0, 2 * page, 0));
  Report("mapping its first half", map(0, page, 0));
  Report("mapping its second half", map(0, page, page));
  Report("mapping more than it holds", map(0, 3 * page, 0));
  Report("mapping it at an unaligned address", map(page / 2, 2 * page, 0));
}

void ZeroSizes(const Gpu& gpu) {
  const CUdeviceptr to = gpu.Allocate(8);
  CUcontext context = gpu.context();
  const CUDA_MEMCPY3D copy = CopyParams(to, to + 4, 4);
  const CUDA_MEMCPY3D no_copy = CopyParams(to, to + 4, 0);
  const CUDA_MEMSET_NODE_PARAMS fill = FillParams(to, 1);
  const CUDA_MEMSET_NODE_PARAMS no_fill = FillParams(to, 0);
  CUgraphNode copy_node = nullptr;
  CUgraphNode fill_node = nullptr;
  Report("adding an empty copy node",
         cu::GraphAddMemcpyNode.Try(&copy_node, NewGraph(), nullptr, 0,
                                    &no_copy, context));
  Report("adding an empty fill node",
         cu::GraphAddMemsetNode.Try(&fill_node, NewGraph(), nullptr, 0,
                                    &no_fill, context));
  CUgraph graph = NewGraph();
  cu::GraphAddMemcpyNode(&copy_node, graph, nullptr, 0, &copy, context);
  cu::GraphAddMemsetNode(&fill_node, graph, &copy_node, 1, &fill, context);
  CUgraphExec exec = Instantiate(graph);
  Report("emptying a copy node", cu::GraphExecMemcpyNodeSetParams.Try(
                                     exec, copy_node, &no_copy, context));
  Report("emptying a fill node", cu::GraphExecMemsetNodeSetParams.Try(
                                     exec, fill_node, &no_fill, context));
  Report("an empty copy on a stream",
         cu::MemcpyDtoDAsync.Try(to, to + 4, 0, gpu.stream()));
  Report("an empty fill on a stream",
         cu::MemsetD32Async.Try(to, 0, 0, gpu.stream()));
}

}  // namespace xla_gpu
