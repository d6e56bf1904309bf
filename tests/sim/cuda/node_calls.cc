// The entry points that list the nodes of a graph, and read or change one.

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/cuda/graph.h"

namespace xla_gpu::sim {
namespace {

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
