// The entry points that update executable graphs.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/cuda/graph.h"
#include "tests/sim/cuda/node_parameters.h"

namespace xla_gpu::sim {
namespace {

// Why an update was refused.
struct Mismatch {
  CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
  std::string_view rule;
  CUgraphNode node = nullptr;

  explicit operator bool() const { return !rule.empty(); }
};

bool IsSameKind(const MemoryOperand& a, const MemoryOperand& b) {
  return a.kind == b.kind && a.device == b.device;
}

bool AreParametersReplaceable(const Work& old, const Work& next) {
  if (const auto* before = std::get_if<CopyWork>(&old.details)) {
    const auto& copy = std::get<CopyWork>(next.details);
    return IsSameKind(before->to, copy.to) &&
           IsSameKind(before->from, copy.from);
  }
  if (const auto* before = std::get_if<FillWork>(&old.details)) {
    const auto& fill = std::get<FillWork>(next.details);
    return IsSameKind(before->to, fill.to) && before->bytes == fill.bytes &&
           before->element_bytes == fill.element_bytes;
  }
  const auto* before = std::get_if<ConditionalWork>(&old.details);
  return before == nullptr ||
         before->type == std::get<ConditionalWork>(next.details).type;
}

Mismatch CompareWork(const Work& old, const Work& next, bool uses_priorities) {
  if (old.type != next.type) {
    return {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED,
            "an update cannot change a node's type."};
  }
  const auto* kernel = std::get_if<KernelWork>(&old.details);
  if (old.context != next.context) {
    return {kernel != nullptr
                ? CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE
                : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED,
            "an update cannot change a node's context."};
  }
  if (kernel != nullptr && uses_priorities &&
      kernel->priority != std::get<KernelWork>(next.details).priority) {
    return {CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED,
            "an update cannot change a priority that is in use."};
  }
  if (AreParametersReplaceable(old, next)) return {};
  return {CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED,
          "an update cannot change the kind or device of memory, the size of "
          "a fill, or the type of a conditional."};
}

// Gives each node of `next`, a copy, the handle of its counterpart in `old`.
Mismatch PairNodes(const Graph& old, const Graph& next, bool uses_priorities) {
  Mismatch topology = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
                       "an update needs the same nodes and edges, added in the "
                       "same order."};
  if (old.nodes.size() != next.nodes.size()) return topology;
  for (const auto& node : next.nodes) {
    const Node& before = *old.nodes[node->index];
    topology.node = node->handle;
    if (auto found = CompareWork(before.work, node->work, uses_priorities)) {
      return {found.result, found.rule, node->handle};
    }
    if (before.after != node->after ||
        before.bodies.size() != node->bodies.size() ||
        !std::ranges::equal(std::as_bytes(std::span(before.edge_data)),
                            std::as_bytes(std::span(node->edge_data)))) {
      return topology;
    }
    for (size_t i = 0; i < before.bodies.size(); ++i) {
      if (auto found =
              PairNodes(*before.bodies[i], *node->bodies[i], uses_priorities)) {
        return found;
      }
    }
    node->handle = before.handle;
  }
  return {};
}

// The nodes of a cloned child cannot be named: it is replaced whole.
void ListUpdatable(const Graph& graph, std::map<CUgraphNode, Node*>& nodes) {
  for (const auto& node : graph.nodes) {
    nodes[node->handle] = node.get();
    const auto* child = std::get_if<ChildWork>(&node->work.details);
    if (child != nullptr && !child->is_moved) continue;
    for (const auto& body : node->bodies) ListUpdatable(*body, nodes);
  }
}

absl::StatusOr<Node*> FindUpdatable(const Driver& driver,
                                    Executable& executable,
                                    CUgraphNode handle) {
  RETURN_IF_ERROR(Require(driver.nodes.Find(handle).ok(),
                          "an update names its node in the source graph, which "
                          "must still be alive."));
  // Launches that are already queued keep the old parameters.
  if (executable.plan.use_count() > 1) {
    executable.plan = CopyOf(*executable.plan);
    executable.updatable_nodes.clear();
  }
  auto& nodes = executable.updatable_nodes;
  if (nodes.empty()) ListUpdatable(*executable.plan, nodes);
  RETURN_IF_ERROR(Require(nodes.contains(handle),
                          "the node is not in the executable, or is inside a "
                          "cloned child, which is replaced whole."));
  return nodes.at(handle);
}

absl::Status ReplaceChild(Driver& driver, const Executable& executable,
                          Node& node, CUgraph handle) {
  ASSIGN_OR_RETURN(const auto child, FindFreeGraph(driver, handle));
  RETURN_IF_ERROR(Require(!std::get<ChildWork>(node.work.details).is_moved,
                          "update the nodes of a moved child one by one."));
  const std::shared_ptr<Graph> body = CopyOf(*child);
  const Mismatch mismatch =
      PairNodes(*node.bodies[0], *body, executable.uses_priorities);
  RETURN_IF_ERROR(Require(!mismatch, mismatch.rule));
  node.bodies[0] = body;
  return absl::OkStatus();
}

absl::Status UpdateNode(Driver& driver, CUgraphExec handle, CUgraphNode source,
                        const CUgraphNodeParams& parameters) {
  ASSIGN_OR_RETURN(const auto executable, driver.executables.Find(handle));
  ASSIGN_OR_RETURN(Node * node, FindUpdatable(driver, *executable, source));
  RETURN_IF_ERROR(Require(node->work.type != CU_GRAPH_NODE_TYPE_CONDITIONAL,
                          "a conditional node's parameters never change."));
  ASSIGN_OR_RETURN(Work work, DescribeNode(driver, parameters));
  const Mismatch mismatch =
      CompareWork(node->work, work, /*uses_priorities=*/false);
  RETURN_IF_ERROR(Require(!mismatch, mismatch.rule));
  if (work.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    return ReplaceChild(driver, *executable, *node, parameters.graph.graph);
  }
  if (auto* kernel = std::get_if<KernelWork>(&work.details)) {
    kernel->priority = std::get<KernelWork>(node->work.details).priority;
  }
  node->work = std::move(work);
  return absl::OkStatus();
}

absl::Status UpdateAll(Driver& driver, CUgraphExec handle, CUgraph source,
                       CUgraphExecUpdateResultInfo& info) {
  info = {CU_GRAPH_EXEC_UPDATE_ERROR};
  ASSIGN_OR_RETURN(const auto executable, driver.executables.Find(handle));
  ASSIGN_OR_RETURN(const auto graph, FindFreeGraph(driver, source));
  RETURN_IF_ERROR(CheckExecutable(driver, *graph));
  const std::shared_ptr<Graph> plan = CopyOf(*graph);
  const Mismatch mismatch =
      PairNodes(*executable->plan, *plan, executable->uses_priorities);
  info = {mismatch.result, mismatch.node};
  RETURN_IF_ERROR(
      Require(!mismatch, mismatch.rule, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE));
  executable->plan = plan;
  executable->updatable_nodes.clear();
  return absl::OkStatus();
}

}  // namespace

extern "C" {

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                  CUgraphNodeParams* parameters) {
  return Call(__func__, {parameters}, [&](Driver& driver) {
    return UpdateNode(driver, executable, node, *parameters);
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable,
                                        CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return Call(__func__, {kernel}, [&](Driver& driver) {
    return UpdateNode(driver, executable, node, NodeParameters(*kernel));
  });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable,
                                        CUgraphNode node,
                                        const CUDA_MEMCPY3D* copy,
                                        CUcontext context) {
  return Call(__func__, {copy}, [&](Driver& driver) {
    return UpdateNode(driver, executable, node, NodeParameters(*copy, context));
  });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable,
                                        CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* fill,
                                        CUcontext context) {
  return Call(__func__, {fill}, [&](Driver& driver) {
    return UpdateNode(driver, executable, node, NodeParameters(*fill, context));
  });
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* host) {
  return Call(__func__, {host}, [&](Driver& driver) {
    return UpdateNode(driver, executable, node, NodeParameters(*host));
  });
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable,
                                            CUgraphNode node, CUgraph child) {
  return Call(__func__, {}, [&](Driver& driver) {
    return UpdateNode(driver, executable, node, NodeParameters(child));
  });
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                           CUgraphExecUpdateResultInfo* info) {
  return Call(__func__, {info}, [&](Driver& driver) {
    return UpdateAll(driver, executable, graph, *info);
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
