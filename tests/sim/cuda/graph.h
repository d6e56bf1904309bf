#ifndef XLA_GPU_TESTS_SIM_CUDA_GRAPH_H_
#define XLA_GPU_TESTS_SIM_CUDA_GRAPH_H_

#include <cuda.h>

#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tests/sim/cuda/driver.h"
#include "tests/sim/cuda/work.h"

namespace xla_gpu::sim {

struct Node {
  CUgraphNode handle = nullptr;
  CUgraphNode cloned_from = nullptr;
  Graph* graph = nullptr;
  int index = 0;  // In the graph.
  Work work;
  std::vector<int> after;
  std::vector<CUgraphEdgeData> edge_data;      // For each of `after`.
  std::vector<std::shared_ptr<Graph>> bodies;  // Of a child or conditional.

  // The arrays that calls hand out.
  std::vector<CUgraph> body_handles;
  std::vector<void*> argument_pointers;
};

struct Graph {
  CUgraph handle = nullptr;
  std::vector<std::shared_ptr<Node>> nodes;
  // The handles created on it, with their values at launch.
  ConditionValues conditions;
  bool is_owned_by_node = false;
  bool is_being_captured = false;
  std::weak_ptr<Executable> instance;  // The latest.
};

struct Executable {
  // A copy of the source graph, with the same handles. Queued launches share
  // it, so an update may have to copy it again.
  std::shared_ptr<Graph> plan;
  std::map<CUgraphNode, Node*> updatable_nodes;  // In `plan`, found on demand.
  bool uses_priorities = false;
  Ticket last_launch = 0;
};

// An empty graph with a handle.
std::shared_ptr<Graph> NewGraph(Driver& driver);
// A deep copy, with the handles of the original.
std::shared_ptr<Graph> CopyOf(const Graph& graph);
// A deep copy, with handles of its own.
absl::StatusOr<std::shared_ptr<Graph>> Clone(Driver& driver,
                                             const Graph& graph);
// Ends the handles of a graph and of all that it holds.
void Forget(Driver& driver, const Graph& graph);

// A graph that no node owns and no capture is writing to.
absl::StatusOr<std::shared_ptr<Graph>> FindFreeGraph(const Driver& driver,
                                                     CUgraph handle);

absl::StatusOr<Node*> FindNodeOf(const Driver& driver, const Graph& graph,
                                 CUgraphNode handle);

// Visits the nodes at every depth, until `visit` fails.
absl::Status ForEachNode(const Graph& graph,
                         absl::FunctionRef<absl::Status(Node&)> visit);
bool HasConditional(const Graph& graph);

// Whether the edge asks for no more than one node after the other.
inline bool IsOrdinary(const CUgraphEdgeData& data) {
  return std::bit_cast<uint64_t>(data) == 0;
}

// `edge_data` is null, or has an entry for each of `after`.
absl::StatusOr<Node*> AddNode(Driver& driver, Graph& graph, Work work,
                              std::span<const CUgraphNode> after,
                              const CUgraphEdgeData* edge_data);
absl::Status AddEdge(const Driver& driver, CUgraphNode from, Node& to,
                     const CUgraphEdgeData& data);

// The nodes, in a random order that the edges allow; fewer if there is a cycle.
std::vector<int> RandomOrder(Driver& driver, const Graph& graph);

// The rules that a graph has to meet only once it is made executable. Sets
// `reason` where the driver has one for the rule that is broken.
absl::Status CheckExecutable(Driver& driver, const Graph& graph,
                             CUgraphInstantiateResult* reason = nullptr);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_GRAPH_H_
