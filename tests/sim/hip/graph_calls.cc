// The entry points that build, update and launch graphs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/hip/launch.h"
#include "tests/sim/hip/library.h"

namespace xla_gpu::sim::hip {
namespace {

// ROCm leaks the arguments of each update, and in the end it crashes.
constexpr int64_t kMostUpdates = 4096;

absl::Status AddNode(Library& hip, hipGraphNode_t* node, hipGraph_t handle,
                     std::span<const hipGraphNode_t> dependencies,
                     Launch launch) {
  ASSIGN_OR_RETURN(const auto graph, hip.graphs.Find(handle));
  std::vector<int> after;
  for (hipGraphNode_t earlier : dependencies) {
    const auto found = graph->positions.find(earlier);
    RETURN_IF_ERROR(Require(found != graph->positions.end() &&
                                std::ranges::count(after, found->second) == 0,
                            "dependencies are distinct nodes of the graph."));
    after.push_back(found->second);
  }
  *node = Append(hip, *graph, std::move(launch), std::move(after));
  return absl::OkStatus();
}

// A snapshot of a graph.
absl::StatusOr<Launch> ReadChild(const Library& hip, hipGraph_t handle) {
  ASSIGN_OR_RETURN(const auto graph, hip.graphs.Find(handle));
  RETURN_IF_ERROR(
      Require(!graph->nodes.empty(), "a child graph must not be empty."));
  return Launch{.child = std::make_shared<Graph>(*graph)};
}

absl::StatusOr<Launch*> FindUpdatable(Library& hip, hipGraphExec_t handle,
                                      hipGraphNode_t node,
                                      hipGraphNodeType type) {
  ASSIGN_OR_RETURN(const auto executable, hip.executables.Find(handle));
  Graph& graph = executable->graph;
  RETURN_IF_ERROR(Require(
      graph.positions.contains(node) &&
          hip.graphs.Find(executable->source).ok(),
      "name the node by its handle in the source graph, and keep that."));
  RETURN_IF_ERROR(Require(++executable->updates <= kMostUpdates,
                          "each update leaks memory. Instantiate anew."));
  Launch& launch = graph.nodes[graph.positions[node]];
  RETURN_IF_ERROR(
      Require(TypeOf(launch) == type, "the node is of another type."));
  return &launch;
}

}  // namespace

extern "C" {

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    *graph = hip.graphs.Add(std::make_shared<Graph>());
    return absl::OkStatus();
  });
}

hipError_t hipGraphDestroy(hipGraph_t handle) {
  return FinishingCall(__func__,
                       [&](Library& hip) { return hip.graphs.Remove(handle); });
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t handle,
                                 const hipGraphNode_t* dependencies,
                                 size_t count,
                                 const hipKernelNodeParams* parameters) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Launch launch, ReadLaunch(hip, *parameters));
    return AddNode(hip, node, handle, {dependencies, count}, std::move(launch));
  });
}

hipError_t hipGraphAddChildGraphNode(hipGraphNode_t* node, hipGraph_t handle,
                                     const hipGraphNode_t* dependencies,
                                     size_t count, hipGraph_t child) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Launch launch, ReadChild(hip, child));
    return AddNode(hip, node, handle, {dependencies, count}, std::move(launch));
  });
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t* node, hipGraph_t handle,
                                const hipGraphNode_t* dependencies,
                                size_t count) {
  return Call(__func__, [&](Library& hip) {
    return AddNode(hip, node, handle, {dependencies, count}, {});
  });
}

hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t*, hipGraph_t,
                                   const hipGraphNode_t*, size_t, void*,
                                   const void*, size_t, hipMemcpyKind) {
  return ForbiddenCall(__func__, "ROCm 7.0 loses the order of copy nodes.");
}

hipError_t hipGraphAddMemsetNode(hipGraphNode_t*, hipGraph_t,
                                 const hipGraphNode_t*, size_t,
                                 const hipMemsetParams*) {
  return ForbiddenCall(__func__, "ROCm has failed to update fill nodes.");
}

hipError_t hipGraphGetNodes(hipGraph_t handle, hipGraphNode_t* nodes,
                            size_t* count) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, hip.graphs.Find(handle));
    if (nodes == nullptr || *count > graph->nodes.size()) {
      *count = graph->nodes.size();
    }
    for (const auto& [node, position] : graph->positions) {
      if (nodes != nullptr && position < *count) nodes[position] = node;
    }
    return absl::OkStatus();
  });
}

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType* type) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(
        Require(hip.node_types.contains(node), "there is no such node."));
    *type = hip.node_types[node];
    return absl::OkStatus();
  });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable,
                                        hipGraph_t handle,
                                        unsigned long long flags) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(Require(flags == 0, "the flags would have no effect."));
    ASSIGN_OR_RETURN(const auto graph, hip.graphs.Find(handle));
    *executable =
        hip.executables.Add(std::make_shared<Executable>(handle, *graph));
    return absl::OkStatus();
  });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t handle) {
  return FinishingCall(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto executable, hip.executables.Find(handle));
    RETURN_IF_ERROR(Require(!hip.IsBusy(executable->uses),
                            "wait for a graph's launches before it goes."));
    return hip.executables.Remove(handle);
  });
}

hipError_t hipGraphExecKernelNodeSetParams(
    hipGraphExec_t handle, hipGraphNode_t node,
    const hipKernelNodeParams* parameters) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Launch * launch,
                     FindUpdatable(hip, handle, node, hipGraphNodeTypeKernel));
    ASSIGN_OR_RETURN(*launch, ReadLaunch(hip, *parameters));
    return absl::OkStatus();
  });
}

hipError_t hipGraphExecChildGraphNodeSetParams(hipGraphExec_t handle,
                                               hipGraphNode_t node,
                                               hipGraph_t child) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Launch * launch,
                     FindUpdatable(hip, handle, node, hipGraphNodeTypeGraph));
    ASSIGN_OR_RETURN(Launch next, ReadChild(hip, child));
    if (next.child->after != launch->child->after) {
      return absl::UnknownError("an update needs the same nodes and edges.");
    }
    *launch = std::move(next);
    return absl::OkStatus();
  });
}

hipError_t hipGraphLaunch(hipGraphExec_t handle, hipStream_t stream_handle) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto executable, hip.executables.Find(handle));
    ASSIGN_OR_RETURN(Stream * stream, hip.FindStream(stream_handle));
    Uses elsewhere = executable->uses;
    elsewhere.erase(stream);
    RETURN_IF_ERROR(
        Require(!hip.IsBusy(elsewhere),
                "nothing orders the launches of a graph across streams."));
    return Submit(hip, *stream,
                  {.child = std::make_shared<Graph>(executable->graph)},
                  {&executable->uses});
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim::hip
