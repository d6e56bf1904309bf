// The entry points that build and inspect graphs.

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "tests/sim/cuda/graph.h"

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

absl::StatusOr<Node*> FindNode(const Driver& driver, CUgraphNode handle,
                               CUgraphNodeType type) {
  ASSIGN_OR_RETURN(const auto node, driver.nodes.Find(handle));
  RETURN_IF_ERROR(
      Require(node->work.type == type, "the node is of another type."));
  return node.get();
}

absl::StatusOr<int*> FindPriority(const Driver& driver, CUgraphNode handle,
                                  CUkernelNodeAttrID attribute) {
  ASSIGN_OR_RETURN(Node * node,
                   FindNode(driver, handle, CU_GRAPH_NODE_TYPE_KERNEL));
  RETURN_IF_ERROR(Require(attribute == CU_LAUNCH_ATTRIBUTE_PRIORITY,
                          "of a node's attributes, only priority is simulated.",
                          CUDA_ERROR_NOT_SUPPORTED));
  return &std::get<KernelWork>(node->work.details).priority;
}

// Fills an array of `capacity` entries, if there is one, and returns the count
// that the caller is told.
template <typename T>
size_t HandOut(std::vector<T> values, T* array, size_t capacity) {
  if (array == nullptr) return values.size();
  const size_t count = std::min(values.size(), capacity);
  values.resize(capacity);
  std::ranges::copy(values, array);
  return count;
}

CUresult ListNodes(const char* symbol, CUgraph handle, bool only_roots,
                   CUgraphNode* nodes, size_t* count) {
  return Call(symbol, {count}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, driver.graphs.Find(handle));
    std::vector<CUgraphNode> found;
    for (const auto& node : graph->nodes) {
      if (!only_roots || node->after.empty()) found.push_back(node->handle);
    }
    *count = HandOut(found, nodes, *count);
    return absl::OkStatus();
  });
}

// The edges of a graph; those out of `only_from` or into `only_to` if set.
void ListEdges(const Graph& graph, const Node* only_from, const Node* only_to,
               CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
               size_t& count) {
  std::vector<CUgraphNode> starts, ends;
  std::vector<CUgraphEdgeData> details;
  for (const auto& node : graph.nodes) {
    if (only_to != nullptr && node.get() != only_to) continue;
    for (size_t i = 0; i < node->after.size(); ++i) {
      if (only_from != nullptr && node->after[i] != only_from->index) continue;
      starts.push_back(graph.nodes[node->after[i]]->handle);
      ends.push_back(node->handle);
      details.push_back(node->edge_data[i]);
    }
  }
  HandOut(details, data, count);
  count = std::min(HandOut(starts, from, count), HandOut(ends, to, count));
}

}  // namespace

extern "C" {

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return Call(__func__, {graph}, [&](Driver& driver) {
    RETURN_IF_ERROR(Require(flags == 0, "the flags must be 0."));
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
    CUgraphNodeParams parameters = NodeParameters(CU_GRAPH_NODE_TYPE_GRAPH);
    parameters.graph.graph = child;
    return Add(driver, node, graph, after, count, parameters);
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
      ASSIGN_OR_RETURN(const auto node, driver.nodes.Find(to[i]));
      RETURN_IF_ERROR(
          Require(node->graph == graph.get(), "the node is of another graph."));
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

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return ListNodes(__func__, graph, /*only_roots=*/false, nodes, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return ListNodes(__func__, graph, /*only_roots=*/true, nodes, count);
}

CUresult cuGraphGetEdges(CUgraph handle, CUgraphNode* from, CUgraphNode* to,
                         CUgraphEdgeData* data, size_t* count) {
  return Call(__func__, {count}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, driver.graphs.Find(handle));
    ListEdges(*graph, nullptr, nullptr, from, to, data, *count);
    return absl::OkStatus();
  });
}

CUresult cuGraphNodeGetDependencies(CUgraphNode handle, CUgraphNode* from,
                                    CUgraphEdgeData* data, size_t* count) {
  return Call(__func__, {count}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto node, driver.nodes.Find(handle));
    ListEdges(*node->graph, nullptr, node.get(), from, nullptr, data, *count);
    return absl::OkStatus();
  });
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode handle, CUgraphNode* to,
                                      CUgraphEdgeData* data, size_t* count) {
  return Call(__func__, {count}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto node, driver.nodes.Find(handle));
    ListEdges(*node->graph, node.get(), nullptr, nullptr, to, data, *count);
    return absl::OkStatus();
  });
}

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType* type) {
  return Call(__func__, {type}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto node, driver.nodes.Find(handle));
    *type = node->work.type;
    return absl::OkStatus();
  });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* found, CUgraphNode original,
                                CUgraph handle) {
  return Call(__func__, {found, original}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto clone, driver.graphs.Find(handle));
    const auto node =
        std::ranges::find(clone->nodes, original, &Node::cloned_from);
    RETURN_IF_ERROR(Require(node != clone->nodes.end(),
                            "the graph holds no clone of the node."));
    *found = (*node)->handle;
    return absl::OkStatus();
  });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode handle, CUgraph* child) {
  return Call(__func__, {child}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Node* node,
                     FindNode(driver, handle, CU_GRAPH_NODE_TYPE_GRAPH));
    *child = node->bodies[0]->handle;
    return absl::OkStatus();
  });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode handle,
                                    CUDA_KERNEL_NODE_PARAMS* parameters) {
  return Call(__func__, {parameters}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Node * node,
                     FindNode(driver, handle, CU_GRAPH_NODE_TYPE_KERNEL));
    auto& work = std::get<KernelWork>(node->work.details);
    ASSIGN_OR_RETURN(const auto function, driver.functions.Find(work.function));
    auto& [grid, block, shared_bytes, arguments] = work.launch;
    node->argument_pointers.clear();
    for (const Kernel::Parameter& parameter : function->kernel->parameters()) {
      node->argument_pointers.push_back(&arguments[parameter.offset]);
    }
    *parameters = {work.function, grid.x,  grid.y,  grid.z,
                   block.x,       block.y, block.z, shared_bytes};
    parameters->kernelParams = node->argument_pointers.data();
    return absl::OkStatus();
  });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode handle,
                                    const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return Call(__func__, {parameters}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Node * node,
                     FindNode(driver, handle, CU_GRAPH_NODE_TYPE_KERNEL));
    ASSIGN_OR_RETURN(Work work, DescribeKernel(driver, *parameters));
    std::get<KernelWork>(work.details).priority =
        std::get<KernelWork>(node->work.details).priority;
    node->work = std::move(work);
    return absl::OkStatus();
  });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode handle,
                                    CUDA_MEMCPY3D* parameters) {
  return Call(__func__, {parameters}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Node* node,
                     FindNode(driver, handle, CU_GRAPH_NODE_TYPE_MEMCPY));
    const auto& copy = std::get<CopyWork>(node->work.details);
    *parameters = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                   .srcDevice = copy.from.address,
                   .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                   .dstDevice = copy.to.address,
                   .WidthInBytes = copy.bytes,
                   .Height = 1,
                   .Depth = 1};
    return absl::OkStatus();
  });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode handle,
                                    CUDA_MEMSET_NODE_PARAMS* parameters) {
  return Call(__func__, {parameters}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Node* node,
                     FindNode(driver, handle, CU_GRAPH_NODE_TYPE_MEMSET));
    const auto& fill = std::get<FillWork>(node->work.details);
    *parameters = {.dst = fill.to.address,
                   .value = fill.value,
                   .elementSize = fill.element_bytes,
                   .width = fill.bytes / fill.element_bytes,
                   .height = 1};
    return absl::OkStatus();
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node,
                                       CUkernelNodeAttrID attribute,
                                       CUkernelNodeAttrValue* value) {
  return Call(__func__, {value}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const int* priority,
                     FindPriority(driver, node, attribute));
    value->priority = *priority;
    return absl::OkStatus();
  });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node,
                                       CUkernelNodeAttrID attribute,
                                       const CUkernelNodeAttrValue* value) {
  return Call(__func__, {value}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(int* priority, FindPriority(driver, node, attribute));
    *priority = std::clamp(value->priority, kMostUrgentPriority, 0);
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
