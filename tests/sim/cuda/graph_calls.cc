// The entry points that build graphs.

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/cuda/graph.h"
#include "tests/sim/cuda/node_parameters.h"

namespace xla_gpu::sim {
namespace {

absl::Status CheckChild(const Driver& driver, const Graph& parent,
                        const Graph& child, bool is_moved) {
  RETURN_IF_ERROR(Require(!HasConditional(child) && child.conditions.empty(),
                          "a graph with a conditional cannot be a child.",
                          CUDA_ERROR_NOT_SUPPORTED));
  if (!is_moved) return absl::OkStatus();
  RETURN_IF_ERROR(FindFreeGraph(driver, child.handle).status());
  constexpr std::string_view kRule = "a graph cannot be moved into itself.";
  RETURN_IF_ERROR(Require(&child != &parent, kRule));
  return ForEachNode(child, [&](const Node& node) {
    return Require(node.bodies.empty() || node.bodies[0].get() != &parent,
                   kRule);
  });
}

// Returns the bodies of a new node, if it has any.
absl::StatusOr<std::vector<std::shared_ptr<Graph>>> MakeBodies(
    Driver& driver, const Graph& parent, const CUgraphNodeParams& parameters) {
  std::vector<std::shared_ptr<Graph>> bodies;
  if (parameters.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    const bool is_moved =
        parameters.graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
    ASSIGN_OR_RETURN(auto child, driver.graphs.Find(parameters.graph.graph));
    RETURN_IF_ERROR(CheckChild(driver, parent, *child, is_moved));
    if (!is_moved) {
      ASSIGN_OR_RETURN(child, Clone(driver, *child));
    }
    bodies.push_back(child);
  } else if (parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    ASSIGN_OR_RETURN(const auto condition,
                     driver.conditions.Find(parameters.conditional.handle));
    RETURN_IF_ERROR(Require(
        condition->graph == parent.handle,
        "create a conditional handle on the graph that will hold its node."));
    RETURN_IF_ERROR(Require(!std::exchange(condition->is_used, true),
                            "a conditional handle serves only one node."));
    while (bodies.size() < parameters.conditional.size) {
      bodies.push_back(NewGraph(driver));
    }
  }
  return bodies;
}

absl::Status Add(Driver& driver, CUgraphNode* added, CUgraph handle,
                 const CUgraphNode* after, const CUgraphEdgeData* edge_data,
                 size_t count, CUgraphNodeParams& parameters) {
  RETURN_IF_ERROR(
      Require(after != nullptr || count == 0, "the dependencies are null."));
  ASSIGN_OR_RETURN(const auto graph, driver.graphs.Find(handle));
  ASSIGN_OR_RETURN(Work work, DescribeNode(driver, parameters));
  ASSIGN_OR_RETURN(Node * node, AddNode(driver, *graph, std::move(work),
                                        {after, count}, edge_data));
  // The node leaves again if its bodies are refused, and is not in a clone.
  const std::shared_ptr<Node> held = std::move(graph->nodes.back());
  graph->nodes.pop_back();
  auto bodies = MakeBodies(driver, *graph, parameters);
  if (!bodies.ok()) {
    RETURN_IF_ERROR(driver.nodes.Remove(node->handle));
    return bodies.status();
  }
  graph->nodes.push_back(held);
  node->bodies = *std::move(bodies);
  for (const auto& body : node->bodies) {
    body->is_owned_by_node = true;
    node->body_handles.push_back(body->handle);
  }
  if (parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    parameters.conditional.phGraph_out = node->body_handles.data();
  }
  *added = node->handle;
  return absl::OkStatus();
}

// For the entry points that add one type of node.
absl::Status Add(Driver& driver, CUgraphNode* added, CUgraph handle,
                 const CUgraphNode* after, size_t count,
                 CUgraphNodeParams parameters) {
  return Add(driver, added, handle, after, /*edge_data=*/nullptr, count,
             parameters);
}

}  // namespace

extern "C" {

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return Call(__func__, {graph}, [&](Driver& driver) {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    *graph = NewGraph(driver)->handle;
    return absl::OkStatus();
  });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return ReleasingCall(__func__, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, FindFreeGraph(driver, handle));
    Forget(driver, *graph);
    return absl::OkStatus();
  });
}

CUresult cuGraphClone(CUgraph* cloned, CUgraph handle) {
  return Call(__func__, {cloned}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, driver.graphs.Find(handle));
    ASSIGN_OR_RETURN(const auto clone, Clone(driver, *graph));
    *cloned = clone->handle;
    return absl::OkStatus();
  });
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph,
                        const CUgraphNode* after,
                        const CUgraphEdgeData* edge_data, size_t count,
                        CUgraphNodeParams* parameters) {
  return Call(__func__, {node, parameters}, [&](Driver& driver) {
    return Add(driver, node, graph, after, edge_data, count, *parameters);
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph,
                              const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return Call(__func__, {node, kernel}, [&](Driver& driver) {
    return Add(driver, node, graph, after, count, NodeParameters(*kernel));
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph,
                              const CUgraphNode* after, size_t count,
                              const CUDA_MEMCPY3D* copy, CUcontext context) {
  return Call(__func__, {node, copy}, [&](Driver& driver) {
    return Add(driver, node, graph, after, count,
               NodeParameters(*copy, context));
  });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph,
                              const CUgraphNode* after, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* fill,
                              CUcontext context) {
  return Call(__func__, {node, fill}, [&](Driver& driver) {
    return Add(driver, node, graph, after, count,
               NodeParameters(*fill, context));
  });
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph,
                            const CUgraphNode* after, size_t count,
                            const CUDA_HOST_NODE_PARAMS* host) {
  return Call(__func__, {node, host}, [&](Driver& driver) {
    return Add(driver, node, graph, after, count, NodeParameters(*host));
  });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph,
                             const CUgraphNode* after, size_t count) {
  return Call(__func__, {node}, [&](Driver& driver) {
    return Add(driver, node, graph, after, count,
               NodeParameters(CU_GRAPH_NODE_TYPE_EMPTY));
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph,
                                  const CUgraphNode* after, size_t count,
                                  CUgraph child) {
  return Call(__func__, {node}, [&](Driver& driver) {
    return Add(driver, node, graph, after, count, NodeParameters(child));
  });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph,
                                   const CUgraphNode* after, size_t count,
                                   CUevent event) {
  return Call(__func__, {node}, [&](Driver& driver) {
    auto parameters = NodeParameters(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
    parameters.eventRecord.event = event;
    return Add(driver, node, graph, after, count, parameters);
  });
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph,
                                 const CUgraphNode* after, size_t count,
                                 CUevent event) {
  return Call(__func__, {node}, [&](Driver& driver) {
    auto parameters = NodeParameters(CU_GRAPH_NODE_TYPE_WAIT_EVENT);
    parameters.eventWait.event = event;
    return Add(driver, node, graph, after, count, parameters);
  });
}

CUresult cuGraphAddDependencies(CUgraph handle, const CUgraphNode* from,
                                const CUgraphNode* to,
                                const CUgraphEdgeData* edge_data,
                                size_t count) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, driver.graphs.Find(handle));
    RETURN_IF_ERROR(Require(count == 0 || (from != nullptr && to != nullptr),
                            "the dependencies are null."));
    for (size_t i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(Node * node, FindNodeOf(driver, *graph, to[i]));
      RETURN_IF_ERROR(
          AddEdge(driver, from[i], *node,
                  edge_data == nullptr ? CUgraphEdgeData{} : edge_data[i]));
    }
    return absl::OkStatus();
  });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* created,
                                        CUgraph handle, CUcontext owner,
                                        unsigned default_value,
                                        unsigned flags) {
  return Call(__func__, {created}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, driver.graphs.Find(handle));
    ASSIGN_OR_RETURN(Context * context, driver.FindContext(owner));
    RETURN_IF_ERROR(
        Require(flags <= CU_GRAPH_COND_ASSIGN_DEFAULT, "a flag is unknown."));
    *created = driver.conditions.Add(
        std::make_shared<Condition>(Condition{handle, context}));
    graph->conditions[*created] =
        flags == 0 ? std::nullopt : std::optional(default_value);
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
