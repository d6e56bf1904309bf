#include "tests/sim/cuda/graph.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {
namespace {

void GiveHandles(Driver& driver, const std::shared_ptr<Graph>& graph) {
  graph->handle = driver.graphs.Add(graph);
  for (const auto& node : graph->nodes) {
    node->cloned_from = std::exchange(node->handle, driver.nodes.Add(node));
    for (const auto& body : node->bodies) GiveHandles(driver, body);
  }
}

absl::Status CheckEdgeData(const Driver& driver, const Node& from,
                           const Node& to, const CUgraphEdgeData& data) {
  if (IsOrdinary(data)) return absl::OkStatus();
  RETURN_IF_ERROR(
      Require(std::ranges::count(data.reserved, 0) == sizeof data.reserved,
              "zero all of CUgraphEdgeData before filling it in."));
  RETURN_IF_ERROR(Require(from.work.type == CU_GRAPH_NODE_TYPE_KERNEL &&
                              to.work.type == CU_GRAPH_NODE_TYPE_KERNEL,
                          "a programmatic edge must join two kernels."));
  RETURN_IF_ERROR(Require(
      data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC && data.to_port == 0 &&
          (data.from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC ||
           data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER),
      "a programmatic edge needs that type, a programmatic or launch-order "
      "from_port, and to_port 0."));
  ASSIGN_OR_RETURN(
      const auto consumer,
      driver.functions.Find(std::get<KernelWork>(to.work.details).function));
  return Require(consumer->kernel->waits_for_producer(),
                 "the consumer of a programmatic edge must run "
                 "griddepcontrol.wait, or it reads stale data.");
}

absl::Status CheckInBody(const Work& work, const Context* context) {
  RETURN_IF_ERROR(
      Require(!std::holds_alternative<HostWork>(work.details) &&
                  !std::holds_alternative<EventWork>(work.details),
              "a conditional body cannot hold host or event nodes."));
  RETURN_IF_ERROR(Require(!WaitsForPeers(work),
                          "a conditional body cannot hold a collective, which "
                          "needs event and host nodes."));
  const auto* copy = std::get_if<CopyWork>(&work.details);
  RETURN_IF_ERROR(Require(
      copy == nullptr || !(copy->from.is_pageable() || copy->to.is_pageable()),
      "a conditional body can copy only device or pinned memory."));
  return Require(work.context == nullptr || work.context == context,
                 "a conditional body must keep to the context of its handle.");
}

// `body_context` is that of the conditional node around `graph`, if any.
absl::Status CheckGraph(Driver& driver, const Graph& graph,
                        const Context* body_context,
                        CUgraphInstantiateResult* reason) {
  const auto refuse = [&](CUgraphInstantiateResult why, std::string_view rule) {
    if (reason != nullptr) *reason = why;
    return Require(false, rule);
  };
  RETURN_IF_ERROR(Require(!graph.is_being_captured,
                          "end the capture into the graph first.",
                          CUDA_ERROR_ILLEGAL_STATE));
  if (RandomOrder(driver, graph).size() != graph.nodes.size()) {
    return refuse(CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE,
                  "the graph has a cycle.");
  }
  for (const auto& [handle, value] : graph.conditions) {
    ASSIGN_OR_RETURN(const auto condition, driver.conditions.Find(handle));
    if (condition->is_used) continue;
    return refuse(CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED,
                  "a conditional handle has no node.");
  }
  for (const auto& node : graph.nodes) {
    const Work& work = node->work;
    if (body_context != nullptr) {
      RETURN_IF_ERROR(CheckInBody(work, body_context));
    }
    const auto* kernel = std::get_if<KernelWork>(&work.details);
    if (kernel != nullptr && kernel->library == nullptr) {
      RETURN_IF_ERROR(driver.functions.Find(kernel->function).status());
    }
    const bool is_child = work.type == CU_GRAPH_NODE_TYPE_GRAPH;
    for (const auto& body : node->bodies) {
      RETURN_IF_ERROR(
          Require(!is_child || !body->nodes.empty(),
                  "a child graph must not be empty. Add an empty node."));
      RETURN_IF_ERROR(Require(!is_child || !HasConditional(*body),
                              "a graph with a conditional cannot be a child.",
                              CUDA_ERROR_NOT_SUPPORTED));
      RETURN_IF_ERROR(CheckGraph(
          driver, *body, is_child ? body_context : work.context, reason));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::shared_ptr<Graph> NewGraph(Driver& driver) {
  auto graph = std::make_shared<Graph>();
  GiveHandles(driver, graph);
  return graph;
}

std::shared_ptr<Graph> CopyOf(const Graph& graph) {
  auto copy = std::make_shared<Graph>(graph);
  copy->instance.reset();
  for (auto& node : copy->nodes) {
    node = std::make_shared<Node>(*node);
    node->graph = copy.get();
    for (auto& body : node->bodies) body = CopyOf(*body);
  }
  return copy;
}

absl::StatusOr<std::shared_ptr<Graph>> Clone(Driver& driver,
                                             const Graph& graph) {
  RETURN_IF_ERROR(Require(!HasConditional(graph) && graph.conditions.empty(),
                          "a graph with a conditional cannot be cloned.",
                          CUDA_ERROR_NOT_SUPPORTED));
  std::shared_ptr<Graph> clone = CopyOf(graph);
  clone->is_owned_by_node = clone->is_being_captured = false;
  GiveHandles(driver, clone);
  return clone;
}

void Forget(Driver& driver, const Graph& graph) {
  for (const auto& node : graph.nodes) {
    for (const auto& body : node->bodies) Forget(driver, *body);
    driver.nodes.Remove(node->handle).IgnoreError();
  }
  for (const auto& [handle, value] : graph.conditions) {
    driver.conditions.Remove(handle).IgnoreError();
  }
  driver.graphs.Remove(graph.handle).IgnoreError();
}

absl::StatusOr<std::shared_ptr<Graph>> FindFreeGraph(const Driver& driver,
                                                     CUgraph handle) {
  ASSIGN_OR_RETURN(auto graph, driver.graphs.Find(handle));
  RETURN_IF_ERROR(Require(!graph->is_owned_by_node,
                          "the graph belongs to a child or conditional node."));
  RETURN_IF_ERROR(Require(!graph->is_being_captured,
                          "end the capture into the graph first.",
                          CUDA_ERROR_ILLEGAL_STATE));
  return graph;
}

absl::StatusOr<Node*> FindNodeOf(const Driver& driver, const Graph& graph,
                                 CUgraphNode handle) {
  ASSIGN_OR_RETURN(const auto node, driver.nodes.Find(handle));
  RETURN_IF_ERROR(
      Require(node->graph == &graph, "the node is of another graph."));
  return node.get();
}

absl::Status ForEachNode(const Graph& graph,
                         absl::FunctionRef<absl::Status(Node&)> visit) {
  for (const auto& node : graph.nodes) {
    RETURN_IF_ERROR(visit(*node));
    for (const auto& body : node->bodies) {
      RETURN_IF_ERROR(ForEachNode(*body, visit));
    }
  }
  return absl::OkStatus();
}

bool HasConditional(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const auto& node) {
    return node->work.type == CU_GRAPH_NODE_TYPE_CONDITIONAL ||
           (!node->bodies.empty() && HasConditional(*node->bodies[0]));
  });
}

absl::StatusOr<Node*> AddNode(Driver& driver, Graph& graph, Work work,
                              std::span<const CUgraphNode> after,
                              const CUgraphEdgeData* edge_data) {
  const auto node = std::make_shared<Node>();
  node->graph = &graph;
  node->index = graph.nodes.size();
  node->work = std::move(work);
  for (size_t i = 0; i < after.size(); ++i) {
    RETURN_IF_ERROR(
        AddEdge(driver, after[i], *node,
                edge_data == nullptr ? CUgraphEdgeData{} : edge_data[i]));
  }
  node->handle = driver.nodes.Add(node);
  graph.nodes.push_back(node);
  return node.get();
}

absl::Status AddEdge(const Driver& driver, CUgraphNode from, Node& to,
                     const CUgraphEdgeData& data) {
  ASSIGN_OR_RETURN(const auto earlier, driver.nodes.Find(from));
  RETURN_IF_ERROR(Require(earlier->graph == to.graph && earlier.get() != &to,
                          "an edge must join two nodes of the same graph."));
  RETURN_IF_ERROR(Require(std::ranges::count(to.after, earlier->index) == 0,
                          "an edge must not be repeated."));
  RETURN_IF_ERROR(CheckEdgeData(driver, *earlier, to, data));
  to.after.push_back(earlier->index);
  to.edge_data.push_back(data);
  return absl::OkStatus();
}

std::vector<int> RandomOrder(Driver& driver, const Graph& graph) {
  std::vector<std::vector<int>> after;
  after.reserve(graph.nodes.size());
  for (const auto& node : graph.nodes) after.push_back(node->after);
  return driver.queue.RandomOrder(after);
}

absl::Status CheckExecutable(Driver& driver, const Graph& graph,
                             CUgraphInstantiateResult* reason) {
  return CheckGraph(driver, graph, /*body_context=*/nullptr, reason);
}

}  // namespace xla_gpu::sim
